"""The machine code around the instructions at which two builds part, with its source lines."""

from collections.abc import Iterator, Mapping
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any

from conformance.binaries.cubin import read
from conformance.binaries.names import demangle_text, short_name
from conformance.compare.kernels import Kernel, rebuilds
from conformance.diagnosis.machine_code import Line, disassemble
from conformance.engine.builds import Builds
from conformance.model.errors import Unsupported
from conformance.model.text import one_line
from conformance.reporting.page.programs import texts_of

if TYPE_CHECKING:
    from conformance.screen.parting import Trail

_BEFORE, _AFTER = 6, 4


def parting_of(kernel: Kernel) -> dict[str, Any] | None:
    """Where the builds part, or `None` if the witness cannot be traced or disassembled."""
    from conformance import screen  # NumPy is slow to import, and often not needed

    asked, witness = kernel.question, kernel.found.answer.witness
    assert asked and witness
    if not (found := screen.where_they_part(asked.old, asked.new, witness, asked.old_kernel)):
        return None
    old, new = kernel.builds or (None, None)
    try:
        excerpts = [
            found.old and _excerpt(found.old, asked.old, asked.old_kernel, old),
            found.new and _excerpt(found.new, asked.new, asked.kernel, new),
        ]
    except Unsupported:
        return None
    return {"basis": found.basis, "inverted": found.is_inverted, "sides": excerpts}


def _excerpt(trail: "Trail", cubin: bytes, symbol: str, builds: Builds | None) -> dict[str, Any]:
    marked = trail.notes[0]
    lines = disassemble(_with_lines(cubin, symbol, builds))[marked.function]
    notes = {one.offset: one for one in trail.notes if one.function == marked.function}
    mark = next(at for at, line in enumerate(lines) if line.offset == marked.offset)
    shown = {*range(mark - _BEFORE, mark + _AFTER + 1)}
    shown |= {at for at, line in enumerate(lines) if line.offset in notes}
    shown |= {at + 1 for at in shown if at + 2 in shown}  # a gap of one line would save nothing

    def rows() -> Iterator[dict[str, Any] | None]:
        places = sorted(shown & set(range(len(lines))))
        while lines[places[-1]].offset is None:  # a label of nothing that is shown
            places.pop()
        for at in places:
            if at > places[0] and at - 1 not in shown:
                yield None
            offset, text, _ = lines[at]
            note = notes.get(offset) if offset is not None else None
            yield {
                "offset": "" if offset is None else f"{offset:04x}",
                "text": demangle_text(text.replace(".reuse", "")),
                "role": note and note.role,
                "results": note and note.results,
            }

    return {
        "function": short_name(marked.function),
        "thread": trail.thread,
        "source": _source_line(lines[mark], texts_of(builds.cell.case) if builds else {}),
        "rows": list(rows()),
    }


def _with_lines(cubin: bytes, symbol: str, builds: Builds | None) -> bytes:
    """A build with line information takes its place, if that is the very same code."""
    made = builds.with_lines if builds and ".debug_line" not in read(cubin).sections else None
    return made.cubin if made and rebuilds(made, cubin, symbol) else cubin


def _source_line(line: Line, texts: Mapping[str, str]) -> tuple[str, str] | None:
    """The place and text of its source line. For a toolkit's header, that is the user's call."""
    places = [(PureWindowsPath(file), number) for file, number in line.origins]
    for path, number in places:
        own = [text.split("\n") for name, text in texts.items() if _ends_with(path, name)]
        if len(own) == 1 and 0 < number <= len(own[0]):
            return f"{path.name}:{number}", one_line(own[0][number - 1], 400)
    return next(((f"{path.name}:{number}", "") for path, number in reversed(places)), None)


def _ends_with(path: PureWindowsPath, name: str) -> bool:
    """A Windows path takes either kind of slash, so it reads the paths of every platform."""
    tail = PureWindowsPath(name).parts
    return path.parts[-len(tail) :] == tail
