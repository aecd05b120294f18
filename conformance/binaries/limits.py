"""How much input is accepted, and the way to read a user's file within that."""

import os
import stat
from pathlib import Path

from conformance.binaries.errors import FormatError
from conformance.model.errors import UsageError

MAX_FILE_BYTES = 2 << 30
MAX_DECOMPRESSED_BYTES = 1 << 30
MAX_TOTAL_DECOMPRESSED_BYTES = 32 << 30
MAX_ARCHIVE_MEMBERS = 100_000
MAX_FATBIN_ENTRIES = 100_000


def require_at_most(limit: int, amount: int, what: str) -> None:
    if amount > limit:
        raise FormatError(f"{what}: {amount:,} is past the limit of {limit:,}")


def read_file(path: str | os.PathLike[str]) -> bytes:
    """The contents of a regular file. Anything else is refused before it is opened."""
    file = path if isinstance(path, Path) else Path(path)
    try:
        status = file.stat()
        if stat.S_ISDIR(status.st_mode):
            raise UsageError(f"{file} is a directory; name the files in it")
        if not stat.S_ISREG(status.st_mode):
            raise UsageError(f"{file} is a device, pipe or socket, not a regular file")
        require_at_most(MAX_FILE_BYTES, status.st_size, f"size of {file} in bytes")
        with file.open("rb", buffering=0) as opened:
            return opened.read()
    except FileNotFoundError:
        raise UsageError(_why_missing(file)) from None
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    except ValueError:
        raise UsageError(f"{str(file)!r} is not a valid path") from None


def _why_missing(file: Path) -> str:
    import difflib  # only failing commands pay for the import

    if file.is_symlink():
        return f"{file} is a symbolic link to {file.readlink()}, which does not exist"
    try:
        neighbours = {entry.name.lower(): entry for entry in file.parent.iterdir()}
    except OSError:
        neighbours = {}
    nearest = difflib.get_close_matches(file.name.lower(), neighbours, n=1)
    hint = f"; did you mean {neighbours[nearest[0]]}?" if nearest else ""
    return f"no such file: {file}{hint}"
