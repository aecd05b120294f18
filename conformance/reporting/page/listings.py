"""Machine code as text, for the cells where it tells most."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from conformance.binaries import cubin
from conformance.binaries.errors import FormatError
from conformance.binaries.names import demangle_text
from conformance.diagnosis.machine_code import as_text
from conformance.model.digest import digest
from conformance.model.errors import Unsupported, UsageError
from conformance.model.host import cores
from conformance.reporting.page.blocks import MOST_CODE_CHARACTERS, Text, Texts
from conformance.runs.run_folder import Run

_LEAST_LISTINGS, _CELLS_FOR_A_LISTING = 24, 100
"""`nvdisasm` takes a third of a second even for a small cubin, so a page earns them by its size."""
_MOST_BYTES = 2 << 20

Cubin = tuple[Run, str]
"""An artifact, by its name in a run."""


class Listings:
    def __init__(self, texts: Texts) -> None:
        self.stored: dict[str, Text] = {}
        """The listings by artifact. Its name is a hash, so both sides can share one."""
        self.notes: list[str] = []
        self._texts = texts

    def add(self, wanted: Iterable[Sequence[Cubin]], cells: int) -> None:
        """Each of `wanted` is to be read side by side, and the first ones matter most."""
        most = _LEAST_LISTINGS + cells // _CELLS_FOR_A_LISTING
        codes: dict[str, bytes] = {}
        names: dict[str, str] = {}
        for together in wanted:
            read = {name: data for run, name in together if (data := self._read(run, name))}
            keys = {name: _code_of(data) for name, data in read.items()}
            if len(codes.keys() | keys.values()) > most:
                self.notes.append(f"This page has room for {most} listings of machine code only.")
                break
            codes |= {keys[name]: data for name, data in read.items()}
            names |= keys
        with ThreadPoolExecutor(cores()) as pool:
            texts = dict(zip(codes, pool.map(self._listed, codes.values()), strict=True))
        for name, key in names.items():
            # A diff of two clipped texts could hide the very lines that changed.
            if (text := texts[key]) and len(text) <= MOST_CODE_CHARACTERS:
                self.stored[name] = self._texts.add(text, MOST_CODE_CHARACTERS, urgent=True)

    def _read(self, run: Run, name: str) -> bytes | None:
        try:
            data = run.intact_artifact(name)
        except UsageError as lack:
            self.notes.append(f"Some machine code is not shown: {lack}")
            return None
        return data if len(data) <= _MOST_BYTES else None

    def _listed(self, data: bytes) -> str | None:
        try:
            return demangle_text(as_text(data))
        except Unsupported as lack:
            self.notes.append(f"Some machine code is not shown: {lack}")
            return None


def _code_of(data: bytes) -> str:
    """Most releases make the same code as their neighbours, in cubins that differ."""
    try:
        module = cubin.read(data)
        return digest(module.arch, sorted(module.code.items()), module.defined, module.undefined)
    except FormatError:
        return digest(data)
