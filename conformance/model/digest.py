"""A content hash of nested data, equal in every process."""

import hashlib
from collections.abc import Mapping
from enum import Enum


def digest(*values: object) -> str:
    hasher = hashlib.sha256()

    def feed(value: object) -> None:
        if isinstance(value, bytes):
            hasher.update(b"%d:" % len(value))
            hasher.update(value)
        elif value is None or isinstance(value, str | int | float | Enum):
            hasher.update(f"{value!a},".encode())
        elif isinstance(value, list | tuple):
            hasher.update(b"%d[" % len(value))
            for item in value:
                feed(item)
        elif isinstance(value, Mapping):
            feed(list(value.items()))
        else:
            members = [pair for pair in vars(value).items() if pair[1] is not None]
            feed([type(value).__name__, *members])

    feed(values)
    return hasher.hexdigest()
