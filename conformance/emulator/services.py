"""The functions that the driver supplies to a kernel: `printf`, `assert`, `malloc` and `free`."""

import re
import struct
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from conformance.emulator import addresses, driver
from conformance.emulator.disassembly import WORD_BYTES
from conformance.emulator.errors import Undefined, Unmodelled
from conformance.emulator.isa import Flow
from conformance.emulator.memory import padded
from conformance.emulator.state import State
from conformance.emulator.syntax import operand
from conformance.emulator.threads import Threads
from conformance.emulator.trial import Space, Use

_FIRST, _SECOND, _RETURN_ADDRESS = map(operand, ("R4", "R6", "R20"))
_CONVERSION = re.compile(rb"%([-+ #0]*)(\d*|\*)(\.\d*|\.\*)?(hh|h|ll|l|z|j|t)?(.)", re.DOTALL)
_WORK_OF_A_CALL = 8
_MOST_PRINTED = 1 << 20
_HEAP_ALIGNMENT = 16


class Services:
    def __init__(self, state: State) -> None:
        self.state = state
        self._heaps: defaultdict[int, _Heap] = defaultdict(_Heap)

    def call(self, pc: int, threads: Threads) -> Flow | None:
        names = self.state.image.services
        number = (pc - addresses.start_of(addresses.SERVICES)) // WORD_BYTES
        name = names[number] if number < len(names) else ""
        if name == "__assertfail" or not name:
            self.state.end(threads.trial, "ASSERT" if name else "INVALID_PC")
            return None
        served: dict[str, Callable[[Threads, int, int], int]] = {
            "vprintf": self._print,
            "malloc": lambda one, size, _: self._heaps[int(one.trial[0])].allocate(size),
            "free": lambda one, address, _: self._heaps[int(one.trial[0])].free(address),
        }
        if name not in served:
            raise Unmodelled(f"calls of {name}")
        for at in range(threads.count):
            one = threads.among(threads.ids[at : at + 1])
            result = served[name](one, int(one.u64(_FIRST)[0]), int(one.u64(_SECOND)[0]))
            one.write64(_FIRST, np.array([result % 2**64], np.uint64))
        self.state.work += _WORK_OF_A_CALL * threads.count
        return Flow(threads, threads.u64(_RETURN_ADDRESS).view(np.int64))

    def _print(self, thread: Threads, template: int, cursor: int) -> int:
        used = 0

        def take(layout: str) -> Any:
            nonlocal cursor, used
            size = struct.calcsize(layout)
            start = padded(cursor, size)
            cursor, used = start + size, used + 1
            return struct.unpack(layout, self._bytes(thread, start, size)[:size])[0]

        def convert(found: re.Match[bytes]) -> bytes:
            flags, width, precision, length, letter = (part or b"" for part in found.groups())
            if letter == b"%":
                return letter
            shape = b"%" + re.sub(rb"\*", lambda _: b"%d" % take("<i"), flags + width + precision)
            if letter in b"eEfFgG":
                return _float(shape, letter, take("<d"))
            if letter in b"cs":
                return (shape + letter) % (
                    self._text(thread, take("<Q")) if letter == b"s" else take("<i") % 256
                )
            if letter == b"p":
                return (shape + b"s") % (b"%#x" % address if (address := take("<Q")) else b"(nil)")
            if letter not in b"diuxXo" or b"#" in flags:
                raise Unmodelled(f"{found[0].decode(errors='replace')} in printf")
            bits = {b"": 32, b"h": 16, b"hh": 8}.get(length, 64)
            value = take("<Q" if bits == 64 else "<I") % 2**bits
            return (shape + letter) % (value - 2**bits * (letter in b"di" and value >> bits - 1))

        if not template:
            return -1
        text = _CONVERSION.sub(convert, self._text(thread, template))
        outcome = self.state.outcomes[int(thread.trial[0])]
        outcome.printed += text.decode(errors="replace")
        if len(outcome.printed) > _MOST_PRINTED:
            raise Undefined("printing more than the driver's buffer holds")
        return used

    def _text(self, thread: Threads, address: int) -> bytes:
        if not address:
            return b"(null)"
        return self._bytes(thread, address, 1, 1 << 12).partition(b"\0")[0]

    def _bytes(self, thread: Threads, address: int, alignment: int, most: int = 8) -> bytes:
        where = np.array([address % 2**64], np.uint64).view(np.int64)
        (place,) = self.state.places(thread, Space.GENERIC, where, alignment, Use.LOAD)
        return self.state.memory.bytes[place : place + most].tobytes()


def _float(shape: bytes, letter: bytes, value: float) -> bytes:
    text = (shape + letter) % value
    is_negative_nan = value != value and struct.pack(">d", value)[0] & 0x80
    return re.sub(rb"(?i) ?\+?(nan)", rb"-\1", text) if is_negative_nan else text


class _Heap:
    """Gives a freed block to the next request of the same size."""

    def __init__(self) -> None:
        self._end = 0
        self._sizes: dict[int, int] = {}
        self._freed: defaultdict[int, list[int]] = defaultdict(list)

    def allocate(self, size: int) -> int:
        size = padded(max(size, 1), _HEAP_ALIGNMENT)
        if self._freed[size]:
            address = self._freed[size].pop()
        elif size > driver.HEAP_BYTES:
            return 0
        elif 2 * (self._end + size) > driver.HEAP_BYTES:
            raise Undefined("how the driver's heap behaves when it is over half full")
        else:
            address, self._end = addresses.start_of(addresses.HEAP) + self._end, self._end + size
        self._sizes[address] = size
        return address

    def free(self, address: int) -> int:
        if address in self._sizes:
            self._freed[self._sizes.pop(address)].append(address)
        elif address:
            raise Undefined("freeing what malloc did not give")
        return 0
