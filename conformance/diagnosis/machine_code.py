"""A cubin's machine code as text, from NVIDIA's `nvdisasm`."""

import re
from functools import lru_cache
from typing import NamedTuple

from conformance.toolkits import disassembler

_LINE = re.compile(
    r"^\s*\.section\s+\.text\.(?P<function>[^,\s]+)"
    r"|^\s*/\*(?P<offset>[0-9a-f]{4,})\*/\s+(?P<instruction>.*?)\s*;"
    r"|^(?P<label>\.L_\w+:)"
    r'|^\s*//## File "(?P<file>.*?)", line (?P<line>\d+)',
    re.MULTILINE,
)
_LABEL = re.compile(r"\.L_\w+")


class Line(NamedTuple):
    offset: int | None
    """The instruction's offset in its function. A label has none."""
    text: str
    origins: tuple[tuple[str, int], ...] = ()
    """The file and line that it came from, and then those into which that was inlined."""


@lru_cache(maxsize=8)
def disassemble(cubin: bytes) -> dict[str, list[Line]]:
    """The lines of each function. Raises `Unsupported` when `nvdisasm` is absent or refuses.

    There is no padding, and labels count from 1 in each function, so that one new instruction
    changes one line.
    """
    functions: dict[str, list[Line]] = {}
    lines: list[Line] = []
    origins: tuple[tuple[str, int], ...] = ()
    fresh: list[tuple[str, int]] = []
    listing = disassembler.run(cubin, "--print-code", "--print-line-info-inline")
    for found in _LINE.finditer(listing):
        if found["function"]:
            lines, origins = functions.setdefault(found["function"], []), ()
        elif found["line"]:
            fresh.append((found["file"], int(found["line"])))
        elif found["label"]:
            lines.append(Line(None, found["label"]))
        elif found["instruction"] != "NOP":
            origins, fresh = tuple(fresh) or origins, []
            text = " ".join(found["instruction"].split())
            lines.append(Line(int(found["offset"], 16), text, origins))
    return {name: _renumbered(lines) for name, lines in functions.items()}


def as_text(cubin: bytes) -> str:
    """The listing as text for a diff: each function's name, then its instructions."""
    return "\n".join(
        "\n    ".join([f"{name}:", *(line.text for line in lines)])
        for name, lines in sorted(disassemble(cubin).items())
    )


def _renumbered(lines: list[Line]) -> list[Line]:
    names: dict[str, str] = {}

    def name(label: re.Match[str]) -> str:
        return names.setdefault(label[0], f".L{len(names) + 1}")

    return [line._replace(text=_LABEL.sub(name, line.text)) for line in lines]
