"""Write captured cases as a suite file with its inputs."""

import json
from pathlib import Path
from typing import Any

from conformance.runs import own_files
from conformance.runs.out_folder import require_replaceable
from conformance.triage.capture.cases import Capture
from conformance.triage.capture.store import FILES, STORED_NAME

SUITE = "suite.toml"

_FIRST_LINE = "# Links recorded by `conformance capture`.\n"
_PREAMBLE = f"""{_FIRST_LINE}format = 1

[defaults]
# The backends that pass a toolkit's nvJitLink its flags as they are.
backends = ["nvjitlink", "cuda-bindings"]
"""


def require_writable(out: Path, overwrite: bool) -> None:
    require_replaceable(out, "capture" if _holds_capture(out) else None, overwrite)


def _holds_capture(out: Path) -> bool:
    return (out / SUITE).is_file() and (out / SUITE).read_bytes().startswith(_FIRST_LINE.encode())


def write(out: Path, captured: Capture) -> None:
    """An earlier capture goes even if this one is empty, so that it cannot pass for this one."""
    if _holds_capture(out):
        own_files.remove_named(out / FILES, STORED_NAME)
        (out / SUITE).unlink()
    if not captured.cases:
        return
    captured.store.write(out)
    cases = [_case(table, one.times) for one in captured.cases.values() for table in one.tables]
    cases += [_case(*gap) for gap in captured.gaps()]
    (out / SUITE).write_text("\n".join([_PREAMBLE, *cases]), encoding="utf-8")


def _case(table: dict[str, Any], times: int) -> str:
    """Laid out like a case written by hand, which TOML libraries' writers do not do."""
    lines = ["[[case]]" + (f"  # made {times:,} times" if times > 1 else "")]
    for key, value in table.items():
        if key == "inputs" and value:
            lines += ["inputs = [", *(f"    {_inline(item)}," for item in value), "]"]
        elif value is not None:
            lines.append(f"{key} = {_inline(value)}")
    return "\n".join(lines) + "\n"


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_inline(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    # JSON's strings and booleans are TOML's, but for the one control character that JSON allows.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
