"""Messages between the parent, a server and its children. All three run this same code."""

import pickle
import socket
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

_LENGTH = struct.Struct("<Q")


@dataclass(frozen=True)
class Setup:
    """A child's first message."""

    folder: str
    environment: Mapping[str, str] = field(default_factory=dict)
    threads: int = 1


@dataclass(frozen=True)
class ProcessEnd:
    """How a child ended."""

    code: str
    """`status 1`, or the signal's name."""
    crashed: bool
    thread: int | None = None
    crash_site: str | None = None
    from_outside: bool = False


def send(channel: socket.socket, message: object) -> None:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    channel.sendall(_LENGTH.pack(len(body)) + body)


def receive(channel: socket.socket) -> Any:
    """The next message. Raises `EOFError` when the other side is gone."""
    (size,) = _LENGTH.unpack(_exactly(channel, _LENGTH.size))
    return pickle.loads(_exactly(channel, size))


def _exactly(channel: socket.socket, size: int) -> bytearray:
    buffer = bytearray(size)
    rest = memoryview(buffer)
    while rest:
        try:
            count = channel.recv_into(rest)
        except ConnectionError:
            count = 0
        if not count:
            raise EOFError
        rest = rest[count:]
    return buffer
