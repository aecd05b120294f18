"""Turn a journal into cases: one for each distinct link, and each compilation that feeds none."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from conformance.binaries import cubin, detect, ptx
from conformance.binaries.errors import FormatError
from conformance.capture import names
from conformance.capture.compilations import TITLES, Compilation, without_probes
from conformance.capture.journal import Call, Journal
from conformance.capture.links import CapturedLink
from conformance.capture.store import Store
from conformance.model.digest import digest
from conformance.model.errors import Unsupported
from conformance.model.kinds import LINKABLE, Kind
from conformance.model.text import counted
from conformance.model.versions import numbers

Table = dict[str, Any]
Origin = tuple[Compilation, Kind]
GOT_OVER = "a compilation that failed, and that the program got over"
_DEVICE_RUNTIME = "libcudadevrt.a"
# Such a name holds a hash of the file's path, or a version of the toolkit's headers.
_UNSTABLE_SYMBOL = re.compile(r"_GLOBAL__N_|_INTERNAL_|__nv_static_|N\d*(3cub|6thrust|4cuda)\d")


@dataclass
class Captured:
    tables: list[Table]
    """The case as TOML data, and after it the driver's own if cuLink made the link."""
    tool: str
    """`nvjitlink`, `driver`, `nvrtc` or `nvvm`."""
    version: str
    ending: str
    compilers: set[str] = field(default_factory=set)
    """The versions of those that a replay runs."""
    prebuilt: list[str] = field(default_factory=list)
    """The inputs that stay the same bytes in every replay."""
    times: int = 1

    @property
    def is_link(self) -> bool:
        return self.tool not in TITLES


class Capture:
    def __init__(
        self, journal: Journal, program_failed: bool, store: Store, advance: Callable[[str], None]
    ) -> None:
        """`advance` is called for each of the journal's links and compilations."""
        self.cases: dict[str, Captured] = {}
        self.store = store
        self.losses = Counter(journal.losses)
        compilations = without_probes(
            [one for calls in journal.compilations for one in Compilation.all_in(calls, journal)]
        )
        # Sources that give the same bytes with this compiler need not with the next.
        self._made_by: dict[bytes, dict[str, Origin]] = {}
        for one in compilations:
            for kind, data in one.outputs.items():
                self._made_by.setdefault(_fingerprint(data), {})[one.key] = one, kind
        self._linked: set[str] = set()
        for history in journal.links:
            try:
                self._add_link(CapturedLink(history))
            except Unsupported as reason:
                self.losses[str(reason)] += 1
            advance("links")
        compiled_at = {
            one.source_key: at for at, one in enumerate(compilations) if one.compiling.result == 0
        }
        for at, one in enumerate(compilations):
            compiled_later = compiled_at.get(one.source_key, -1) > at
            try:
                self._add_compilation(one, program_failed and not compiled_later)
            except Unsupported as reason:
                self.losses[str(reason)] += 1
            advance("compilations")

    def gaps(self) -> Iterator[tuple[Table, int]]:
        """What was left out, as cases that cannot run, so that no verdict passes over it."""
        for loss, times in self.losses.items():
            if loss != GOT_OVER:
                name = f"captured/not-recorded/{digest(loss)[:10]}"
                yield {"id": name, "unsupported": f"not recorded: {loss}", "inputs": []}, times

    def _is_repeat(self, key: str) -> bool:
        if key in self.cases:
            self.cases[key].times += 1
        return key in self.cases

    def _add_link(self, link: CapturedLink) -> None:
        if not link.was_asked:
            return
        key = link.key
        if key in self.cases and self.cases[key].compilers:
            unused = (one for call in link.adds for one in self._unused(call.content("data"))[:1])
            others = [compilation.key for compilation, _ in unused]
            key = digest(key, others) if others else key
        if self._is_repeat(key):
            return
        tool, version = ("driver", "") if link.by_driver else ("nvjitlink", link.version)
        captured = self.cases[key] = Captured([], tool, version, link.ending)
        inputs = [self._input(link, call, captured) for call in link.adds]
        kernels = _lasting_kernels(link)
        stems = [PurePath(entry["name"]).stem for entry in inputs]
        subject = next(iter([*map(names.function_name, kernels), *stems]), "")
        linker = "the driver's cuLink" if link.by_driver else f"nvJitLink {version}"
        table: Table = {
            "id": f"captured/{names.slug(subject, 'link')}-{key[:10]}",
            "source": f"captured from {linker}, where it {link.account}",
            "rule": _rule_for_part(link) if link.stopped_early else None,
            "arch": _arch_of(link, inputs),
            # Nothing may be added to the program's flags: no architecture, and no -ptx.
            "options": {"arch": "", "ptx": False, "flags": link.flags},
            "inputs": inputs,
            **link.sequence(),
        }
        if link.ending == "unfinished":  # what it should have answered is not known
            table["expect"] = {"result": "any"}
        elif kernels and "output" not in table:
            table["expect"] = {"defines": kernels}
        captured.tables = _with_and_without_driver(table, link) if link.by_driver else [table]

    def _input(self, link: CapturedLink, call: Call, captured: Captured) -> Table:
        label, data = link.labels[call.input_type], call.content("data")
        by_file = call.function.endswith("AddFile")
        name = names.valid_unicode(
            PurePath(call.text("name")).name if by_file else call.text("name")
        )
        kind = _linkable_kind(data) or (Kind(label) if label in LINKABLE else Kind.PTX)
        delivery: Table = {"by": "file"} if by_file else {}
        if "data" not in call.stored:
            delivery = {"by": "missing-file" if by_file else "null"}
        delivery |= {"label": label} if label != kind else {}
        if beyond := link.beyond(call):
            delivery["beyond"] = {"hex": beyond.hex()}
        elif origin := self._moving_origin(link, name, data, captured):
            return {"name": name, **origin, **delivery}
        captured.prebuilt.append(name or "a nameless input")
        stored = self.store.entry(name, data, kind.suffix)
        return {"name": name, **stored, "kind": str(kind), "raw": True, **delivery}

    def _moving_origin(
        self, link: CapturedLink, name: str, data: bytes, case: Captured
    ) -> Table | None:
        """How a toolkit makes these bytes anew, where that is known."""
        if PurePath(name).name == _DEVICE_RUNTIME and _linkable_kind(data) == Kind.ARCHIVE:
            return {"toolkit": _DEVICE_RUNTIME} if link.ending == "linked" else None
        if not (origins := self._made_by.get(_fingerprint(data))):
            return None
        compilation, kind = (self._unused(data) or [*origins.values()])[0]
        # A mismatch of releases may be the very fault, which compiling again would hide.
        if link.ending != "linked" and (link.by_driver or not _same_minor(compilation, link)):
            return None
        try:
            entry = compilation.as_input(kind, self.store)
        except Unsupported:  # it is counted when it cannot be a case of its own either
            del origins[compilation.key]
            return None
        self._linked.add(compilation.key)
        case.compilers.add(compilation.version)
        return entry

    def _unused(self, data: bytes) -> list[Origin]:
        """The compilations that made these bytes, and that no case repeats yet."""
        made = self._made_by.get(_fingerprint(data), {})
        return [origin for key, origin in made.items() if key not in self._linked]

    def _add_compilation(self, one: Compilation, may_be_fatal: bool) -> None:
        outputs, result = one.outputs, one.compiling.result
        if result and not may_be_fatal:
            # Libraries find out in this way which flags work, and which headers are missing.
            raise Unsupported(GOT_OVER)
        if one.key in self._linked:
            return
        kind = Kind.CUBIN if Kind.CUBIN in outputs else next(iter(outputs), one.usual_kind)
        entry = one.as_input(kind, self.store)
        if self._is_repeat(key := digest(one.source_key, entry["compile"])):
            return
        ending = {0: "compiled", None: "never returned"}.get(result, "did not compile")
        subject = _first_kernel(kind, outputs.get(kind)) or PurePath(one.calls[0].text("name")).stem
        table: Table = {
            "id": f"captured/compile/{names.slug(subject, 'source')}-{key[:10]}",
            "source": f"captured from {TITLES[one.compiler]} {one.version}, where it {ending}",
            "arch": names.arch_in(one.flags, as_real=True),
            "producer": one.compiler,
            "output": str(kind),
            "inputs": [entry],
        }
        if one.compiler == "nvvm":  # such a step takes the modules themselves
            how = entry.pop("compile")
            options = {name: how[name] for name in ("flags", "arch") if name in how}
            table |= {"options": options, "inputs": [entry, *how["modules"]]}
            table["settings"] = how.get("settings")
        self.cases[key] = Captured([table], one.compiler, one.version, ending, {one.version})


def _with_and_without_driver(table: Table, link: CapturedLink) -> list[Table]:
    """cuLink needs a GPU, so the same inputs also go to nvJitLink, which needs none."""
    exact = table | {
        "id": f"{table['id']}/driver",
        "backends": ["culink", "cuda-bindings-culink"],
        "options": {"arch": "", "flags": link.flags},
    }
    if link.ending != "linked":  # nvJitLink says nothing about the driver's refusal
        return [exact]
    # The driver takes a cubin that is called PTX, which nvJitLink refuses.
    inputs = [{k: v for k, v in entry.items() if k != "label"} for entry in table["inputs"]]
    twin = table | {
        "source": f"{table['source']}; nvJitLink stands in for the driver here",
        "options": link.typed_options or None,
        "inputs": inputs,
    }
    return [twin, exact]


def _rule_for_part(link: CapturedLink) -> str:
    reached = f"after {counted(len(link.adds), 'input')}" if link.adds else "at its options"
    return f"The program stopped {reached}. Any later inputs were never reached, and are not here."


def _arch_of(link: CapturedLink, inputs: list[Table]) -> str | None:
    if not link.by_driver:
        return names.arch_in(link.flags)
    flags = [flag for entry in inputs for flag in entry.get("compile", {}).get("flags", ())]
    return link.cubin.arch if link.cubin else names.arch_in(flags, as_real=True)


def _lasting_kernels(link: CapturedLink) -> list[str]:
    """The kernels that the link must keep under the same name on any toolkit."""
    runtimes = [c.content("data") for c in link.adds if c.text("name").endswith(_DEVICE_RUNTIME)]
    return [
        kernel
        for kernel in (link.cubin.kernels if link.cubin else ())
        if not _UNSTABLE_SYMBOL.search(kernel) and not any(kernel.encode() in r for r in runtimes)
    ]


def _first_kernel(kind: Kind, output: bytes | None) -> str:
    with suppress(FormatError):
        if output and kind != Kind.LTOIR:
            module = cubin.read(output) if kind == Kind.CUBIN else ptx.read(output)
            return names.function_name(next(iter(module.kernels), ""))
    return ""


def _linkable_kind(data: bytes) -> Kind | None:
    with suppress(FormatError):
        return kind if (kind := detect.kind_of(data)) in LINKABLE else None
    return None


def _fingerprint(data: bytes) -> bytes:
    """Programs pass PTX on with or without its closing NUL."""
    return hashlib.sha256(data.rstrip(b"\0")).digest()


def _same_minor(compilation: Compilation, link: CapturedLink) -> bool:
    return numbers(compilation.version)[:2] == numbers(link.version)[:2]
