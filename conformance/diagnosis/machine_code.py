"""A cubin's machine code as text, from NVIDIA's `nvdisasm`."""

import re
from functools import lru_cache

from conformance.toolkits import disassembler

_LINE = re.compile(
    r"^\s*\.section\s+\.text\.(?P<function>[^,\s]+)"
    r"|^\s*/\*[0-9a-f]{4,}\*/\s+(?P<instruction>.*?)\s*;"
    r"|^(?P<label>\.L_\w+:)",
    re.MULTILINE,
)
_LABEL = re.compile(r"\.L_\w+")


@lru_cache(maxsize=8)
def disassemble(cubin: bytes) -> dict[str, list[str]]:
    """Instructions by function. Raises `Unsupported` when `nvdisasm` is absent or refuses.

    There are no addresses or padding, and labels count from 1 in each function, so that one new
    instruction changes one line.
    """
    functions: dict[str, list[str]] = {}
    lines: list[str] = []
    for found in _LINE.finditer(disassembler.run(cubin, "--print-code")):
        if found["function"]:
            lines = functions.setdefault(found["function"], [])
        elif found["instruction"] != "NOP":
            lines.append(found["label"] or " ".join(found["instruction"].split()))
    return {name: _renumbered(lines) for name, lines in functions.items()}


def as_text(cubin: bytes) -> str:
    """For a diff: each function's name, then its instructions."""
    functions = sorted(disassemble(cubin).items())
    return "\n".join("\n    ".join([f"{name}:", *lines]) for name, lines in functions)


def _renumbered(lines: list[str]) -> list[str]:
    names: dict[str, str] = {}

    def name(label: re.Match[str]) -> str:
        return names.setdefault(label[0], f".L{len(names) + 1}")

    return [_LABEL.sub(name, line) for line in lines]
