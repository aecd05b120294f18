"""Producers' outputs on disk, by the content that they were made from.

An entry outlives its run only if its key holds all that the compiler read. Any other, and any
failure, serves the run that made it, so that many linkers still share one compilation.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from conformance.model.errors import HarnessError
from conformance.runs.whole_file import write_whole
from conformance.toolkits import cache_dir

_DIGEST_BYTES = 32
_elsewhere: list[Path] = []


class Product(NamedTuple):
    data: bytes
    log: str
    failed: str = ""
    """The step's result, if the compiler gave no output."""
    seconds: float = 0.0
    """What the compiler took, when it made this."""


@contextmanager
def set_aside() -> Iterator[None]:
    """Start from an empty cache, and keep nothing of it."""
    with TemporaryDirectory(prefix="conformance-") as scratch:
        _elsewhere.append(Path(scratch))
        try:
            yield
        finally:
            _elsewhere.pop()


def get_or_make(
    key: str, make: Callable[[], Product], run: str = "", lasting: bool = True
) -> Product:
    """The product under this key. If several processes want it, one makes it for all."""
    path = (_elsewhere[-1] if _elsewhere else cache_dir() / "compiled") / key[:2] / key
    if found := _read(path, run, lasting):
        return found
    from filelock import FileLock  # a warm cache never pays for the import

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path.with_suffix(".lock")).acquire()
    except OSError:  # a read-only or full cache only costs time
        return make()
    with lock:
        if found := _read(path, run, lasting):
            return found
        product = make()
        _write(path, product, run, lasting)
        return product


def _read(path: Path, run: str, lasting: bool) -> Product | None:
    """The stored product, unless the entry is missing, damaged, or another run's own."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    digest, body = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    if hashlib.sha256(body).digest() != digest:
        return None
    heading, _, data = body.partition(b"\n")
    only_for, *fields = json.loads(heading)
    return Product(data, *fields) if only_for == run or (lasting and only_for is None) else None


def _write(path: Path, product: Product, run: str, lasting: bool) -> None:
    only_for = None if lasting and not product.failed else run
    body = json.dumps([only_for, *product[1:]]).encode() + b"\n" + product.data
    with suppress(HarnessError):  # a read-only or full cache only costs time
        write_whole(path, [hashlib.sha256(body).digest(), body])
