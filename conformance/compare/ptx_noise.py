"""PTX without what changes from release to release and means nothing."""

import re

from conformance.binaries.text import COMMENT_OR_STRING

_NOISE_LINE = re.compile(r"\.(version|target|address_size|file|loc|reg)\b")
_DEBUG_SECTION = re.compile(r"\.section\s+\.debug_\w+\s*\{[^{}]*\}")
_FUNCTION_START = re.compile(r"(?:\.\w+ )*\.(?:entry|func)\b")
_CALL_SEQUENCE = re.compile(r"(prototype_|__local_depot)\d+\b")
# Special registers with a number, such as %clock64 and %envreg3, are not among these.
_REGISTER = "%(?:rd|rs|rq|fd|hh|r|f|h|p)"
_NUMBERED = re.compile(rf"({_REGISTER}|\$L__BB\d+_)\d+\b")
_DEBUG_LABEL = re.compile(r"\$L__(tmp|func_begin|func_end)\d+:")
# The compiler makes file-local names unique with hashes of the source and of its own state.
_UNIQUE_PART = re.compile(r"(_INTERNAL_|_GLOBAL__N__|__nv_static_\d+__)[0-9a-f]{8}_")
_SPACE = re.compile(r"[ \t]{2,}|\t")
# From CUDA 13 some of the same instructions are spelled differently.
_UNSIGNED_ACCESS = re.compile(r"\b((?:ld|st)(?:\.[\w:]+)*)\.u(?=\d+ )")
_CALL = re.compile(r"call(?<![\w$.]call)(?:\.uni)?\s[^;]*+;?")


def normalise(ptx: str) -> str:
    """Registers and labels count from 1 in each function, in order of use."""
    code = COMMENT_OR_STRING.sub(lambda found: found[0] if found[0][0] == '"' else "", ptx)
    code = _DEBUG_LABEL.sub("", _DEBUG_SECTION.sub("", code))
    code = _CALL_SEQUENCE.sub(r"\1", _UNIQUE_PART.sub(r"\1", _SPACE.sub(" ", code)))
    code = _CALL.sub(_on_one_line, _UNSIGNED_ACCESS.sub(r"\1.b", code)).replace("+0]", "]")
    names: dict[str, dict[str, str]] = {}

    def renumbered(found: re.Match[str]) -> str:
        family = found[1] if found[1][0] == "%" else "$L"
        known = names.setdefault(family, {})
        return known.setdefault(found[0], f"{family}{len(known) + 1}")

    lines = []
    for line in map(str.strip, code.split("\n")):
        if line and not _NOISE_LINE.match(line):
            if _FUNCTION_START.match(line):
                names.clear()
            lines.append(_NUMBERED.sub(renumbered, line))
    return "\n".join(lines)


def _on_one_line(call: re.Match[str]) -> str:
    return " ".join(call[0].split()).replace("( ", "(").replace(" )", ")")


def without_numbers(normalised: str) -> str:
    """Drops the registers' numbers, since one new register would rename all later ones."""
    return re.sub(rf"({_REGISTER}|\$L)\d+\b", r"\1", normalised)
