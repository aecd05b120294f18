"""Write captured cases as a suite file with its inputs."""

import re
from pathlib import Path
from typing import Any

from conformance.capture.cases import Capture
from conformance.capture.store import FILES
from conformance.runs import own_files
from conformance.runs.out_folder import require_replaceable
from conformance.suites.toml_file import as_toml

SUITE = "suite.toml"

_FIRST_LINE = "# Links recorded by `conformance capture`.\n"
# The backends that pass a toolkit's nvJitLink its flags as they are.
_PREAMBLE = {"format": 1, "defaults": {"backends": ["nvjitlink", "cuda-bindings"]}}
_STORED_NAME = re.compile(r".*-[0-9a-f]{16}\.\w+")


def require_writable(out: Path, overwrite: bool) -> None:
    cut_short = own_files.has_list(out) and {path.name for path in out.glob("[!.]*")} <= {FILES}
    require_replaceable(out, "capture" if cut_short or _holds_capture(out) else None, overwrite)


def _holds_capture(out: Path) -> bool:
    return (out / SUITE).is_file() and (out / SUITE).read_bytes().startswith(_FIRST_LINE.encode())


def clear(out: Path) -> None:
    """An earlier capture goes even if the next is empty, so that it cannot pass for that one."""
    if own_files.has_list(out):
        own_files.remove_listed(out)
    elif _holds_capture(out):  # it lists no files, so only those that its suite names are known
        named = re.findall(rf'"{FILES}/([^"/]+)"', (out / SUITE).read_text("utf-8", "replace"))
        stored = "|".join(map(re.escape, filter(_STORED_NAME.fullmatch, named)))
        own_files.remove_named(out / FILES, re.compile(stored))
        (out / SUITE).unlink()
    if (out / SUITE).exists():  # it has been edited
        own_files.make_way(out / SUITE)


def write(out: Path, captured: Capture) -> None:
    if not captured.cases:
        return
    cases = [_case(table, one.times) for one in captured.cases.values() for table in one.tables]
    cases += [_case(*gap) for gap in captured.gaps()]
    suite = "\n".join([_FIRST_LINE + as_toml(_PREAMBLE), *cases])
    own_files.write_listed(out, captured.store.contents() | {SUITE: suite.encode()})


def _case(table: dict[str, Any], times: int) -> str:
    stated = {key: value for key, value in table.items() if value is not None}
    return f"# made {times:,} times\n" * (times > 1) + as_toml({"case": [stated]})
