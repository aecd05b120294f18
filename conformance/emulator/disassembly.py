"""The text of each instruction word. `nvdisasm` is slow to start, so its answers are kept."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from conformance.toolkits import cache_dir, disassembler

WORD_BYTES = 16
_MEANING_BYTES = 13
"""The rest of a word, but for one bit, only schedules the instruction."""
_LINE = re.compile(r"/\*([0-9a-f]{4,})\*/\s+(.*?)\s*;")
_RELATIVE = re.compile(r"(?:@\S+ )?(?:BRA|BSSY|CALL\.REL|RET\.REL|WARPSYNC\.COLL|LEPC)")
_LAST_NUMBER = re.compile(r"-?0x[0-9a-f]+$")
_MOST_REMEMBERED = 1 << 19
_MOST_STORED = 1 << 21
_MOST_IN_A_QUERY = 900

_remembered: dict[str, dict[bytes, str]] = {}


def meaning(word: bytes) -> bytes:
    """The part of a word that decides what it computes."""
    return word[:_MEANING_BYTES] + (b"\1" if word[_MEANING_BYTES] & 1 else b"\0")


def texts(arch: str, words: Iterable[bytes], on_disk: bool = True) -> dict[bytes, str]:
    """Each word's text, by its `meaning`. The target of a jump is counted from the jump itself."""
    wanted = {meaning(word): word for word in words}
    known = _remembered.get(arch, {})
    if not known or len(known) > _MOST_REMEMBERED:
        known = _remembered[arch] = {}
    if (missing := [key for key in wanted if key not in known]) and on_disk:
        known |= _stored(arch, missing)
    if missing := [key for key in missing if key not in known]:
        fresh = {missing[at]: text for at, text in _disassembled(arch, map(wanted.get, missing))}
        known |= fresh
        if on_disk:
            _store(arch, fresh)
    return known


def _disassembled(arch: str, words: Iterable[bytes | None]) -> Iterator[tuple[int, str]]:
    code = b"".join(filter(None, words))
    for place, line in _LINE.findall(disassembler.run(code, "--binary", f"SM{arch[3:]}")):
        address, text = int(place, 16), " ".join(line.replace(".reuse", "").split())
        if _RELATIVE.match(text) and (target := _LAST_NUMBER.search(text)):
            text = text[: target.start()] + hex(int(target[0], 16) - address)
        yield address // WORD_BYTES, text


def _stored(arch: str, keys: list[bytes]) -> dict[bytes, str]:
    found: dict[bytes, str] = {}
    with suppress(sqlite3.Error, OSError), _store_of(arch) as store:
        for at in range(0, len(keys), _MOST_IN_A_QUERY):
            some = keys[at : at + _MOST_IN_A_QUERY]
            marks = ",".join("?" * len(some))
            found |= store.execute(f"SELECT word, text FROM texts WHERE word IN ({marks})", some)
    return found


def _store(arch: str, fresh: dict[bytes, str]) -> None:
    with suppress(sqlite3.Error, OSError), _store_of(arch) as store:  # then it is only slower
        store.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?)", fresh.items())
        oldest = "rowid <= (SELECT max(rowid) FROM texts) - ?"
        store.execute(f"DELETE FROM texts WHERE {oldest}", [_MOST_STORED])


@contextmanager
def _store_of(arch: str) -> Iterator[sqlite3.Connection]:
    path = cache_dir() / "instructions" / f"{disassembler.VERSION}-{arch}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as store, store:
        store.execute("CREATE TABLE IF NOT EXISTS texts (word BLOB PRIMARY KEY, text TEXT)")
        yield store
