"""Write a whole file or none."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from conformance.model.errors import HarnessError


@contextmanager
def explaining_disk_errors(place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HarnessError(f"cannot write to {place}: {error.strerror or error}") from None


def write_whole(path: Path, pieces: Iterable[bytes | str]) -> None:
    """Readers see the old file or the new one, never a part."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    with explaining_disk_errors(path.parent):
        try:
            with draft.open("wb") as file:
                file.writelines(one.encode() if isinstance(one, str) else one for one in pieces)
            with suppress(OSError):  # there may be no old file
                shutil.copymode(path, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
