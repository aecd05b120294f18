"""The files beside a captured suite."""

import hashlib
import itertools
import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from conformance.suites.file_set import Files
from conformance.triage.capture.names import slug

FILES = "files"
STORED_NAME = re.compile(r".*-[0-9a-f]{16}(\.\w+)*|headers\d+")


class Store(Files):
    def __init__(self) -> None:
        super().__init__()
        self._by_content: dict[tuple[str, str], str] = {}
        self._trees: dict[str, tuple[object, dict[str, bytes]]] = {}

    def entry(self, name: str, data: bytes, suffix: str, folder: str = FILES) -> dict[str, str]:
        """How a suite names these bytes. Each distinct content is stored once."""
        if not data:
            return {"text": ""}
        content = hashlib.sha256(data).hexdigest()[:16]
        fresh = f"{folder}/{slug(PurePosixPath(name).stem, 'input')}-{content}{suffix}"
        path = self._by_content.setdefault((folder, content + suffix), fresh)
        self.contents[path] = data
        return {"file": path}

    def tree(self, origin: object, files: Mapping[str, bytes]) -> PurePosixPath:
        """A folder with these files. Those of one origin share it for as long as they agree."""
        for folder in (f"{FILES}/headers{number}" for number in itertools.count(1)):
            its_origin, held = self._trees.setdefault(folder, (origin, {}))
            if its_origin == origin and all(held.get(n, data) == data for n, data in files.items()):
                break
        held |= files
        self.contents |= {f"{folder}/{name}": data for name, data in files.items()}
        return PurePosixPath(folder)
