"""Numbered items, packed into compressed blocks of the page."""

import base64
import hashlib
import json
import zlib
from collections.abc import Iterator

_BLOCK_CHARACTERS = 1 << 19
_INLINE_CHARACTERS = 200
MOST_LOG_CHARACTERS = 20_000
MOST_CODE_CHARACTERS = 400_000
BUDGET = 30_000_000
"""Characters of logs and PTX for ordinary cells. Cells that need attention get as much again."""

Text = str | dict[str, int]
"""The text itself, `{"id": ...}` of a stored one, or `{"omitted": its length}`."""


class PackedItems:
    def __init__(self, name: str) -> None:
        self.name = name
        self.starts: list[int] = []
        """The number of each block's first item."""
        self._count = 0
        self._waiting: list[str] = []
        self._waiting_characters = 0

    def add(self, item: object) -> int:
        self._waiting.append(json.dumps(item, separators=(",", ":")))
        self._waiting_characters += len(self._waiting[-1])
        self._count += 1
        return self._count - 1

    def drain(self, *, last: bool = False) -> Iterator[str]:
        """A script element, once enough is waiting."""
        if self._waiting and (last or self._waiting_characters >= _BLOCK_CHARACTERS):
            packed = zlib.compress(f"[{','.join(self._waiting)}]".encode(), 4)
            name = f"{self.name}-{len(self.starts)}"
            self.starts.append(self._count - len(self._waiting))
            self._waiting, self._waiting_characters = [], 0
            encoded = base64.b64encode(packed).decode()
            yield f'<script type="application/zlib" id="{name}">{encoded}</script>\n'


class Texts:
    """Logs and PTX, each stored once, within a budget."""

    def __init__(self) -> None:
        self.blocks = PackedItems("texts")
        self.omitted = 0
        self._ids: dict[bytes, int] = {}
        self._spent = {False: 0, True: 0}

    def add(self, text: str, most: int, urgent: bool) -> Text:
        if len(text) <= _INLINE_CHARACTERS:
            return text
        key = hashlib.sha256(text.encode(errors="surrogatepass")).digest()
        if key not in self._ids:
            kept = clipped(text, most)
            if self._spent[urgent] + len(kept) > BUDGET:
                self.omitted += 1
                return {"omitted": len(text)}
            self._spent[urgent] += len(kept)
            self._ids[key] = self.blocks.add(kept)
        return {"id": self._ids[key]}


def clipped(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    gap = f"\n[{len(text) - most:,} characters are left out here; the run folder has them]\n"
    return text[: most // 2] + gap + text[-most // 2 :]
