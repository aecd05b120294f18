"""Write a run folder, so that whatever is in it at any moment can be read."""

import json
import platform
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from conformance.model import VERSION, host
from conformance.model.errors import UsageError
from conformance.model.plain import to_plain
from conformance.runs import own_files
from conformance.runs.out_folder import require_replaceable
from conformance.runs.product import rules_digest
from conformance.runs.run_folder import ARTIFACT_NAME, RESULTS, WITNESSES, Header, Run
from conformance.runs.whole_file import explaining_disk_errors, write_whole

_OPENING = b'{"type": "header", "format": '


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def new_header(**fields: Any) -> Header:
    about = {"platform": platform.platform(), "python": platform.python_version()}
    return Header(tool=VERSION, rules=rules_digest(), started=now(), host=about, **fields)


def new_folder_name(prefix: str = "run") -> Path:
    """A place under `reports/` for a run that was given no `--out`."""
    stem = f"reports/{prefix}-{datetime.now():%Y%m%d-%H%M%S}"
    names = (Path(stem if number == 1 else f"{stem}-{number}") for number in range(1, 1000))
    return next(name for name in names if not name.exists())


def record_of(kind: str, value: object) -> dict[str, Any]:
    return {"type": kind, **to_plain(value)}


def require_writable(folder: Path, overwrite: bool = False) -> None:
    """Refuse a folder that holds anything, unless it is a run and `overwrite` allows that."""
    require_replaceable(folder, "run" if _holds_a_run(folder) else None, overwrite)


def remove_witnesses(folder: Path) -> None:
    if own_files.has_list(folder / WITNESSES):
        own_files.remove_listed(folder / WITNESSES)
        with suppress(OSError):  # it holds a user's files too
            (folder / WITNESSES).rmdir()


def _holds_a_run(folder: Path) -> bool:
    """Whether its results.jsonl is this program's, even if cut off in the first line."""
    try:
        with (folder / RESULTS).open("rb") as file:
            start = file.read(len(_OPENING))
    except OSError:
        return False
    is_alone = len(list(folder.iterdir())) == 1
    return start == _OPENING or (_OPENING.startswith(start) and is_alone)


class RunWriter:
    """The only writer of its folder: a second one is refused."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with explaining_disk_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
            self._file = (folder / RESULTS).open("ab", buffering=0)
        try:
            host.lock(self._file)
        except BlockingIOError:
            self._file.close()
            raise UsageError(f"another run is writing to {folder}") from None
        except OSError:  # a file system without locks
            pass

    @classmethod
    def start(cls, folder: Path, header: Header, overwrite: bool = False) -> Self:
        require_writable(folder, overwrite)
        writer = cls(folder)
        with explaining_disk_errors(folder):
            own_files.remove_named(folder / "artifacts", ARTIFACT_NAME)
            own_files.remove_reports(folder)
            remove_witnesses(folder)
            writer._file.truncate(0)
            writer.append(record_of("header", header))
        return writer

    @classmethod
    def reopen(cls, run: Run) -> Self:
        """Go on after the last whole line."""
        if run.path.name != RESULTS:
            raise UsageError(f"{run.path} cannot be added to; it must be a plain {RESULTS}")
        writer = cls(run.folder)
        with explaining_disk_errors(run.folder), run.path.open("rb") as file:
            file.seek(run.intact_bytes - 1)
            last, rest = file.read(1), file.read()
            if not last or b"\n" in rest.lstrip():  # `run` was read without the lock
                writer._file.close()
                raise UsageError(f"another run has just written to {run.folder}; try again")
            writer._file.truncate(run.intact_bytes)
            if last != b"\n":
                writer._file.write(b"\n")
        return writer

    def append(self, record: Mapping[str, Any], artifacts: Mapping[str, bytes] = {}) -> None:
        """Artifacts first, so that no record names a file that is not there."""
        with explaining_disk_errors(self.folder):
            for name, data in artifacts.items():
                self._store(self.folder / "artifacts" / Path(name).name, data)
            line = memoryview(json.dumps(record).encode() + b"\n")
            while line:
                line = line[self._file.write(line) :]

    def withdraw(self, cell: str) -> None:
        """Make room for another result of a cell that ended in an error."""
        self.append({"type": "retry", "cell": cell})

    def finish(self) -> None:
        self.append({"type": "footer", "finished": now()})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    @staticmethod
    def _store(path: Path, data: bytes) -> None:
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            write_whole(path, [data])
