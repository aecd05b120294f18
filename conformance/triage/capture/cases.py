"""Say a recorded link as a `[[case]]` that makes the same calls with the same bytes."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from conformance.backends.nvjitlink_api import INPUT_TYPES, result_name
from conformance.binaries import cubin, detect
from conformance.binaries.errors import FormatError
from conformance.model.arch import NATIVE, parse_arch
from conformance.model.digest import digest
from conformance.model.errors import Unsupported, UsageError
from conformance.model.kinds import LINKABLE, Kind
from conformance.toolkits import labels
from conformance.triage.capture.journal import ADD_FILE, Call, Link

FILES = "files"

_LABELS = {number: str(label) for label, number in INPUT_TYPES.items()}
_OUTPUTS = ("cubin", "ptx", "ltoir")
_LISTED = {
    "nvJitLinkCreate": "create",
    "nvJitLinkAddData": "add",
    ADD_FILE: "add",
    "nvJitLinkComplete": "complete",
    "nvJitLinkGetLinkedCubinSize": "cubin",
    "nvJitLinkGetLinkedCubin": "cubin",
    "nvJitLinkGetLinkedPtxSize": "ptx",
    "nvJitLinkGetLinkedLTOIRSize": "ltoir",
    "nvJitLinkDestroy": "destroy",
}


@dataclass
class Captured:
    table: dict[str, Any]
    library: str
    """Its version, or else its path."""
    ending: str
    """`linked`, `rejected` or `unfinished`."""
    times: int = 1


@dataclass
class Collector:
    """Gathers links, each distinct one once."""

    cases: dict[str, Captured] = field(default_factory=dict)
    files: dict[Path, str] = field(default_factory=dict)
    """Where in the suite's folder each file of the spool belongs."""
    _kinds: dict[Path, Kind | None] = field(default_factory=dict)
    _versions: dict[str, str] = field(default_factory=dict)

    def add(self, link: Link) -> None:
        """Raises `Unsupported` for a link that no case can repeat."""
        calls = _essential(link)
        if all(call.result == 0 and call.function != "nvJitLinkComplete" for call in calls):
            return  # a handle that was opened and never asked to link
        flags = _flags(calls)
        # Names and neighbouring memory differ from run to run, and make no other link.
        key = digest(
            [(c.function, c.input_type, c.data and c.data.name, c.result) for c in calls],
            [bool(call.beyond) for call in calls],
        )
        if key in self.cases:
            self.cases[key].times += 1
            return

        inputs = [self._input(call) for call in calls if _LISTED[call.function] == "add"]
        kernels = _kernels(link)
        ending, account = _ending(calls)
        library = self._version(calls[0].name)
        subjects = [*map(_plain_name, kernels), *(PurePath(i["name"]).stem for i in inputs), ""]
        table: dict[str, Any] = {
            "id": f"captured/{_slug(subjects[0], 'link')}-{key[:10]}",
            "source": f"captured from nvJitLink {library}, where it {account}",
            **_arch(flags),
            # Nothing may be added to the program's flags: no architecture, and no -ptx.
            "options": {"arch": "", "ptx": False, "flags": flags},
            "inputs": inputs,
            **_sequence(calls, flags),
        }
        if ending == "rejected":
            table["expect"] = {"result": "rejected"}
        elif ending == "unfinished":  # what it should have answered is not known
            table["expect"] = {"result": "any"}
        elif kernels and "output" not in table:
            table["expect"] = {"defines": kernels}
        self.cases[key] = Captured(table, library, ending)

    def _input(self, call: Call) -> dict[str, Any]:
        label = _LABELS[call.input_type]
        kind = self._kind(call.data) or (Kind(label) if label in LINKABLE else Kind.PTX)
        by_file = call.function == ADD_FILE
        name = _unicode(PurePath(call.name).name if by_file else call.name)
        entry: dict[str, Any] = {"name": name}
        if call.data is None:
            entry |= {"text": "", "by": "missing-file" if by_file else "null"}
        else:
            if call.data not in self.files:
                content = hashlib.sha256(call.data.read_bytes()).hexdigest()[:16]
                stem = _slug(PurePath(name).stem, "input")
                self.files[call.data] = f"{FILES}/{stem}-{content}{kind.suffix}"
            entry |= {"file": self.files[call.data]} | ({"by": "file"} if by_file else {})
        entry |= {"kind": str(kind), "raw": True} | ({"label": label} if label != kind else {})
        return entry | ({"beyond": {"hex": call.beyond.read_bytes().hex()}} if call.beyond else {})

    def _kind(self, data: Path | None) -> Kind | None:
        if data and data not in self._kinds:
            self._kinds[data] = None
            with suppress(FormatError):
                kind = detect.kind_of(data.read_bytes())
                self._kinds[data] = kind if kind in LINKABLE else None
        return self._kinds[data] if data else None

    def _version(self, library: str) -> str:
        if library not in self._versions:
            path = Path(library)
            found = labels.version_of("nvjitlink", path, path.parent)
            self._versions[library] = found or _unicode(library)
        return self._versions[library]


def _essential(link: Link) -> Link:
    """Without the calls that every replay makes by itself, as long as they went well."""
    routine = ("nvJitLinkGetLinkedCubin", "nvJitLinkDestroy")
    calls = [c for c in link if c.result is None or c.function not in routine]
    if not all(call.intact for call in calls):
        raise Unsupported("a link whose input is no regular file, or could not be stored")
    if any(call.input_type not in _LABELS for call in calls):
        raise Unsupported("a link with an input type that nvJitLink.h does not declare")
    return calls


def _flags(calls: Link) -> list[str]:
    if calls[0].data is None:
        raise Unsupported("a link with a null pointer among its options")
    try:
        return calls[0].data.read_bytes().decode().split("\0")[:-1]
    except UnicodeDecodeError:
        raise Unsupported("a link whose options are not UTF-8") from None


def _arch(flags: list[str]) -> dict[str, str]:
    for flag in reversed(flags):
        with suppress(UsageError):
            if flag.startswith("-arch=") and (arch := parse_arch(flag[6:])) != NATIVE:
                return {"arch": arch}
    return {}


def _sequence(calls: Link, flags: list[str]) -> dict[str, Any]:
    """The `output`, and the `calls` where they are not the usual ones up to the first refusal."""
    names = [_LISTED[call.function] for call in calls]
    fetches = [(c.result != 0, n) for c, n in zip(calls, names, strict=True) if n in _OUTPUTS]
    fetched = [name for failed, name in fetches if not failed] or [name for _, name in fetches]
    output = fetched[-1] if fetched else "ptx" if "-ptx" in flags else "cubin"
    sequence: dict[str, Any] = {"output": output} if output != "cubin" else {}

    usual = re.fullmatch(rf"create( add)*( complete( {output})*)?", " ".join(names))
    if usual and all(call.result == 0 for call in calls[:-1]):
        return sequence
    positions = iter(range(1, len(names)))
    listed = [f"add:{next(positions)}" if name == "add" else name for name in names]
    return sequence | {"calls": listed + ([] if "destroy" in names else ["logs"])}


def _ending(calls: Link) -> tuple[str, str]:
    for call in calls:
        if call.result is None:
            return "unfinished", f"never returned from {call.function}"
    refusal = next((call for call in calls if call.result), None)
    got_output = any(call.result == 0 and _LISTED[call.function] in _OUTPUTS for call in calls)
    if refusal and not got_output:
        code = result_name(refusal.result or 0)
        return "rejected", f"was rejected in {refusal.function} with {code}"
    return "linked", "linked"


def _kernels(link: Link) -> list[str]:
    outputs = [call.cubin for call in link if call.cubin]
    try:
        return list(cubin.read(outputs[-1].read_bytes()).kernels) if outputs else []
    except FormatError:
        return []


def _plain_name(symbol: str) -> str:
    """`saxpy` for `_ZN5mylib5saxpyEPf`: enough demangling to name a case."""
    name, rest = symbol, symbol.removeprefix("_Z").removeprefix("N")
    while symbol.startswith("_Z") and (length := re.match(r"[1-9]\d{0,3}", rest)):
        end = length.end() + int(length[0])
        name, rest = rest[length.end() : end], rest[end:] if symbol.startswith("_ZN") else ""
    return name


def _slug(text: str, otherwise: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", text)[:48].strip("-") or otherwise


def _unicode(name: str) -> str:
    return name.encode(errors="replace").decode()
