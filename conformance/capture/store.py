"""The files beside a captured suite."""

import hashlib
import itertools
import os
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from conformance.capture.names import slug
from conformance.model import left_out

FILES = "files"


@dataclass
class Tree:
    """A folder of headers."""

    files: dict[str, bytes]
    unread: set[str]
    """The headers that the program had, but whose text is left out."""

    def under(self, folder: str) -> dict[str, bytes]:
        absent = os.fsencode(
            "".join(f"{name}\n" for name in sorted(self.unread - self.files.keys()))
        )
        files = self.files | ({left_out.LIST: absent} if absent else {})
        return {f"{folder}/{name}": data for name, data in files.items()}


class Store:
    def __init__(self, out: Path, keeps_unread: bool) -> None:
        self.keeps_unread = keeps_unread
        """Whether to copy headers that the program's compiler did not read."""
        self._inputs: dict[str, bytes] = {}
        self._by_content: dict[tuple[str, str], str] = {}
        self._trees: dict[Hashable, dict[str, Tree]] = defaultdict(dict)
        # A replay takes a whole folder, so one that still holds a user's file is passed over.
        numbered = (f"{FILES}/headers{number}" for number in itertools.count(1))
        self._free_folders = (name for name in numbered if not (out / name).exists())

    def entry(self, name: str, data: bytes, suffix: str, folder: str = FILES) -> dict[str, str]:
        """How a suite names these bytes. Each distinct content is stored once."""
        if not data:
            return {"text": ""}
        content = hashlib.sha256(data).hexdigest()[:16]
        fresh = f"{folder}/{slug(PurePosixPath(name).stem, 'input')}-{content}{suffix}"
        path = self._by_content.setdefault((folder, content + suffix), fresh)
        self._inputs[path] = data
        return {"file": path}

    def tree(self, origin: Hashable, new: Tree) -> PurePosixPath:
        """A folder with these headers. Those of one origin share it for as long as they agree."""
        for folder, held in self._trees[origin].items():
            if all(held.files.get(name, data) == data for name, data in new.files.items()):
                held.files |= new.files
                held.unread |= new.unread
                return PurePosixPath(folder)
        self._trees[origin][folder := next(self._free_folders)] = new
        return PurePosixPath(folder)

    def contents(self) -> dict[str, bytes]:
        files = dict(self._inputs)
        for trees in self._trees.values():
            for folder, tree in trees.items():
                files |= tree.under(folder)
        return files
