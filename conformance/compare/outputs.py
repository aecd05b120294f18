"""What changed in the output of a cell that both runs judged."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import get_args

from conformance.binaries import cubin, ptx
from conformance.binaries.errors import FormatError
from conformance.binaries.names import demangle, parts
from conformance.binaries.symbols import SymbolKind
from conformance.compare.changes import Change, Difference
from conformance.compare.figures import FIGURES, kernel_figures
from conformance.compare.limits import Limit
from conformance.compare.ptx_noise import normalise
from conformance.engine.kernel_names import HEADER_SCOPES, counterparts, lasting_name
from conformance.model.errors import UsageError
from conformance.model.result import Result, StepRecord
from conformance.runs.run_folder import Run

# Why an output changed, the most telling first. A cell is listed under the first that applies.
_ANSWER = "the linker answers differently, and the case allows both"
_PROPERTY = "a property that nothing specifies changed"
_SYMBOLS = "the output defines or needs other symbols"
RESOURCES = "kernel resources changed"
_PTX = "the PTX changed, but no kernel's figures"
_CODE = "the machine code changed, but no kernel's figures"
_DATA = "a variable starts with other contents"
CAUSES = (_DATA, RESOURCES, _ANSWER, _PROPERTY, _SYMBOLS, _PTX, _CODE)
_MOST_BYTES_COMPARED = 1 << 24


@dataclass(frozen=True, slots=True)
class ResourceChange:
    step: int
    kernel: str
    figure: str
    old: int
    new: int

    @property
    def rank(self) -> tuple[bool, int, int]:
        """Sorts first what a maintainer acts on: growth, and of that, the most registers."""
        return self.new < self.old, FIGURES.index(self.figure), self.old - self.new

    def __str__(self) -> str:
        return f"{self.figure} {self.old:,} -> {self.new:,} in {demangle(self.kernel)}"


@dataclass
class OutputDiff:
    remarks: dict[str, list[str]] = field(default_factory=dict)
    """What changed, in words, by its cause."""
    resources: list[ResourceChange] = field(default_factory=list)
    ptx: list[tuple[int, str, str]] = field(default_factory=list)
    """Each step whose PTX changed, with the old and the new artifact."""
    code: list[tuple[int, str, str]] = field(default_factory=list)
    """Each step whose machine code changed, with the old and the new artifact."""
    measured: set[str] = field(default_factory=set)
    """The figures that some kernel has on both sides."""
    unmeasured: set[str] = field(default_factory=set)
    """The figures that some kernel has on only one side."""
    now_recursive: list[str] = field(default_factory=list)
    lost_kernels: list[str] = field(default_factory=list)
    unreadable: bool = False
    """An artifact that differs is missing or damaged."""

    def note(self, cause: str, remark: str) -> None:
        self.remarks.setdefault(cause, []).append(remark)

    def difference(self) -> Difference | None:
        causes = [cause for cause in CAUSES if cause in self.remarks]
        if not causes:
            return None
        return Difference(Change.OUTPUT_CHANGED, causes[0], _few(self.remarks[causes[0]]))

    def excesses(self, limits: Sequence[Limit]) -> Iterator[Difference]:
        for limit in limits:
            concerned = [one for one in self.resources if one.figure == limit.name]
            over = [str(one) for one in concerned if limit.exceeded(one.old, one.new)]
            over += [f"no bound in {k}" for k in self.now_recursive if limit.name == "stack"]
            if over:
                yield Difference(Change.OVER_LIMIT, str(limit), _few(over))


def compare_outputs(
    old: Result, new: Result, old_run: Run, new_run: Run, measure: bool
) -> OutputDiff:
    """`measure` reads even cubins that are the same on both sides, to learn what they state."""
    found = OutputDiff()
    steps = zip(old.steps, new.steps, strict=False)
    for index, (before, after) in enumerate(steps):
        _compare_answers(before, after, found)
        was, now = before.artifacts, after.artifacts
        shared = was.keys() & now.keys()
        try:
            if "cubin" in shared and (measure or was["cubin"] != now["cubin"]):
                cubins = (
                    old_run.intact_artifact(was["cubin"]),
                    new_run.intact_artifact(now["cubin"]),
                )
                _compare_figures(*cubins, index, found)
                if _compare_code(*cubins, found):
                    found.code.append((index, was["cubin"], now["cubin"]))
            if (
                "ptx" in shared
                and was["ptx"] != now["ptx"]
                and quiet_ptx(old_run, was["ptx"]) != quiet_ptx(new_run, now["ptx"])
            ):
                found.ptx.append((index, was["ptx"], now["ptx"]))
                with suppress(FormatError):
                    if "cubin" not in now:
                        texts = (
                            old_run.intact_artifact(was["ptx"]),
                            new_run.intact_artifact(now["ptx"]),
                        )
                        found.lost_kernels += _lost(*(ptx.read(text).kernels for text in texts))
                found.note(_PTX, f"step {index + 1}" if len(new.steps) > 1 else "")
        except UsageError:
            found.unreadable = True
    found.resources.sort(key=lambda one: one.rank)
    for change in found.resources:
        found.note(RESOURCES, str(change))
    return found


def quiet_ptx(run: Run, artifact: str) -> str:
    return normalise(run.intact_artifact(artifact).decode(errors="replace"))


def _compare_answers(old: StepRecord, new: StepRecord, found: OutputDiff) -> None:
    if old.answer != new.answer:
        found.note(_ANSWER, f"{old.answer} -> {new.answer}")
    for name, holds in new.observed.items():
        if old.observed.get(name, holds) != holds:
            found.note(_PROPERTY, f"{'now does' if holds else 'no longer does'}: {name}")


def _lost(old: Collection[str], new: Collection[str]) -> list[str]:
    """A kernel may only have been renamed, and CUDA's headers add and drop some of their own."""
    names = counterparts(old, new)
    gone, come = (
        [kernel for kernel in sorted(unpaired) if not parts(kernel).scope.startswith(HEADER_SCOPES)]
        for unpaired in (set(old) - set(names.values()), set(new) - names.keys())
    )
    return list(map(demangle, gone)) if len(gone) > len(come) else []


def _compare_figures(old: bytes, new: bytes, step: int, found: OutputDiff) -> None:
    before, after = kernel_figures(old), kernel_figures(new)
    names = counterparts(before, after)
    found.lost_kernels += _lost(before, after)
    for kernel, figure in itertools.product(sorted(after), FIGURES):
        was, now = before[names[kernel]][figure] if kernel in names else None, after[kernel][figure]
        if was is None or now is None:
            found.unmeasured.add(figure)
            if figure == "stack" and was is not None:
                found.now_recursive.append(demangle(kernel))
                found.note(_PROPERTY, f"the stack of {demangle(kernel)} no longer has a bound")
            continue
        found.measured.add(figure)
        if was != now:
            found.resources.append(ResourceChange(step, kernel, figure, was, now))


def _compare_code(old: bytes, new: bytes, found: OutputDiff) -> bool:
    """Whether the machine code differs."""
    try:
        old_cubin, new_cubin = cubin.read(old), cubin.read(new)
    except FormatError:  # output that is no cubin fails the case's own checks
        return False
    had, has = _interface(old_cubin), _interface(new_cubin)
    for symbol in sorted(had ^ has):
        found.note(_SYMBOLS, f"{'now' if symbol in has else 'no longer'} {symbol[1]}")
    for symbol_name in sorted(_variables(old_cubin) & _variables(new_cubin)):
        if old_cubin.initial_value(symbol_name) != new_cubin.initial_value(symbol_name):
            found.note(_DATA, demangle(symbol_name))
    if differs := sorted(old_cubin.code.values()) != sorted(new_cubin.code.values()):
        found.note(_CODE, "")
    return differs


def _variables(module: cubin.Cubin) -> set[str]:
    held = (one for one in module.symbols if one.defined and one.space in ("global", "constant"))
    return {one.name for one in held if one.size <= _MOST_BYTES_COMPARED}


def _interface(module: cubin.Cubin) -> set[tuple[int, str]]:
    """Kernels first, and without local names or the constants of CUDA's own headers."""
    kinds = get_args(SymbolKind)
    return {
        (kinds.index(symbol.kind), f"{'defines' if symbol.defined else 'needs'} {name}")
        for symbol in module.symbols
        if symbol.binding != "local"
        for name in [lasting_name(symbol.name)]
        if not (symbol.kind == "variable" and symbol.defined and name.startswith(HEADER_SCOPES))
    }


def _few(remarks: list[str], most: int = 6) -> str:
    distinct = list(dict.fromkeys(filter(None, remarks)))
    rest = [f"and {len(distinct) - most:,} more"] if len(distinct) > most else []
    return "; ".join(distinct[:most] + rest)
