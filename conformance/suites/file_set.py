"""Files that are to be written into one folder."""

import re
from contextlib import suppress
from pathlib import Path, PurePath

from conformance.runs.whole_file import explaining_disk_errors

_LONGEST_NAME = 100


class Files:
    """Files by relative path, gathered before any is written."""

    def __init__(self) -> None:
        self.contents: dict[str, bytes] = {}

    def add(self, folder: str, name: str, data: bytes) -> str:
        """The path that `data` gets: like `name`, harmless in a shell, and no other file's."""
        plain = re.sub(r"[^A-Za-z0-9_.+-]|^[-.]|^$", "_", PurePath(name).name[-_LONGEST_NAME:])
        path, number = PurePath(folder, plain), 1
        while self.contents.setdefault(path.as_posix(), data) != data:
            number += 1
            path = PurePath(folder, f"{number}.d", plain)
        return path.as_posix()

    def has_folder(self, folder: PurePath) -> bool:
        return any(PurePath(name).is_relative_to(folder) for name in self.contents)

    def write(self, root: Path) -> None:
        """Write all of them or none, so that a full disk leaves nothing in a second try's way."""
        places = {place for name in self.contents for place in (Path(name), *Path(name).parents)}
        fresh = [root / place for place in places if not (root / place).exists()]
        try:
            with explaining_disk_errors(root):
                for name, data in self.contents.items():
                    (root / name).parent.mkdir(parents=True, exist_ok=True)
                    (root / name).write_bytes(data)
        except BaseException:
            for path in sorted(fresh, reverse=True):
                with suppress(OSError):
                    path.rmdir() if path.is_dir() else path.unlink()
            raise
