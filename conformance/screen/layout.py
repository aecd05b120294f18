"""What has been learnt of a kernel's arguments, and how an input becomes a launch of it."""

import copy
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from conformance.emulator import addresses
from conformance.model.launch import DTYPES, Argument, Launch, Pointer
from conformance.screen.builds import KernelCode
from conformance.screen.fillings import Filling, fill

EVERY_WORD = -1
"""The offset that makes a whole buffer an array of pointers."""
_FIRST_SIZE, _LARGEST_BUFFER, _ROOM_IN_FRONT = 2 << 10, 64 << 10, 2 << 10
_MOST_BUFFERS, _MOST_POINTERS_IN_AN_ARRAY = 40, 64
_DYNAMIC_SHARED = 32 << 10
_STACK = 8 << 10
_remembered_fill = lru_cache(maxsize=512)(fill)


@dataclass(frozen=True, kw_only=True)
class Raw(Argument):
    """An argument that is given as bytes, which is far quicker than as numbers."""

    data: bytes = b""
    is_read_by_bytes: bool = False
    used_as: str = ""
    """The type that the kernel seems to take it for."""

    def before(self) -> bytes:
        return self.data


class Word(NamedTuple):
    """Up to eight bytes of the parameters, of a variable or of a buffer."""

    holder: int
    at: int


@dataclass
class Holder:
    """A parameter, a variable of the module, or a buffer that some pointer leads to."""

    size: int
    parameter_at: int | None = None
    variable: str | None = None
    takes_input: bool = True
    in_front: int = 0
    """The bytes of a buffer before the one that its pointer points at."""
    loaded_as: Counter[str] = field(default_factory=Counter)
    stored_as: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True, kw_only=True)
class Sample:
    """A recipe for a launch, which stays valid while the layout is still being learnt."""

    block: tuple[int, ...]
    grid: tuple[int, ...] = (1, 1, 1)
    words: dict[Word, int]
    """The value of each word of the parameters."""
    ends: dict[Word, tuple[Word, int]] = field(default_factory=dict)
    """Words that lie so many bytes past another's pointer, as the end of a range does."""
    fillings: dict[int, Filling | None] = field(default_factory=dict)
    """What each buffer or variable is filled with. `None` leaves a variable as it is."""
    otherwise: Filling
    """The filling of the buffers that were found later."""
    is_tame: bool = True


class Layout:
    def __init__(self, old: KernelCode, new: KernelCode) -> None:
        self.kernel = new.kernel
        interface = new.image.interface(new.kernel)
        self.holders = [Holder(size, parameter_at=at) for at, size in interface.parameters]
        for holder in self.holders:
            of = new.parameter_types.get(holder.parameter_at or 0) or f"i{8 * min(holder.size, 8)}"
            holder.stored_as.update([of] * (of in DTYPES))
        self.pointers: dict[Word, int] = {}
        """The holder that each points into."""
        self.shared_bytes = 0
        self.compared = tuple(sorted(old.compared_numbers | new.compared_numbers))
        self._most_dynamic_shared = max(
            0, (48 << 10) - max(one.image.module.resources[one.kernel].shared for one in (old, new))
        )
        recurses = any(one.image.module.has_unbounded_stack(one.kernel) for one in (old, new))
        self._stack_bytes = _STACK if recurses else None
        before = _variables(old)
        self._unused = {
            name: Holder(size, variable=name, takes_input=is_input and before[name][1])
            for name, (size, is_input) in _variables(new).items()
            if name in before and before[name][0] == size
        }
        """A module may have hundreds of variables. One counts only once the kernel uses it."""

    def add_variables(self, read: set[str], written: set[str]) -> bool:
        """Says whether any of them is new."""
        names = sorted(
            name
            for name, holder in self._unused.items()
            if name in written or (name in read and holder.takes_input)
        )
        self.holders += map(self._unused.pop, names)
        return bool(names)

    def with_pointer(self, word: Word) -> "Layout | None":
        if word in self.pointers or len(self.pointers) >= _MOST_BUFFERS:
            return None
        other = copy.copy(self)
        other.holders = [*self.holders, Holder(_FIRST_SIZE)]
        other.pointers = self.pointers | {word: len(self.holders)}
        return other

    def make_room_for(self, address: int) -> bool:
        """Grow the buffer or the shared memory that an access missed by little."""
        region = (address >> 32) - addresses.FIRST_REGION
        if region == addresses.SHARED and not self.shared_bytes:
            self.shared_bytes = min(_DYNAMIC_SHARED, self._most_dynamic_shared)
            return self.shared_bytes > 0
        number, offset = region - addresses.FIRST_BUFFER, address % 2**32 - addresses.MIDDLE
        if number not in self.pointers.values():
            return False
        holder = self.holders[number]
        if -_ROOM_IN_FRONT <= offset < 0 and not holder.in_front:
            holder.in_front, holder.size = _ROOM_IN_FRONT, holder.size + _ROOM_IN_FRONT
            return True
        if holder.size <= offset < _LARGEST_BUFFER:
            holder.size = min(2 << offset.bit_length(), _LARGEST_BUFFER)
            return True
        return False

    def launch(self, given: Sample) -> Launch:
        return Launch(
            kernel=self.kernel,
            arguments=tuple(self._argument(number, given) for number in range(len(self.holders))),
            grid=given.grid,
            block=given.block,
            shared_bytes=self.shared_bytes,
            stack_bytes=self._stack_bytes,
        )

    def _argument(self, number: int, given: Sample) -> Raw:
        holder = self.holders[number]
        pointers = [
            one
            for word in self.pointers
            if word.holder == number
            for one in self._pointers_at(word)
        ]
        if holder.parameter_at is not None:
            words = [Word(number, at) for at in range(0, holder.size, 8)]
            data = b"".join((given.words[word] % 2**64).to_bytes(8, "little") for word in words)
            data = data[: holder.size]
            for word in (
                word for word in words if word in given.ends and word not in self.pointers
            ):
                pointer, length = given.ends[word]
                (start,) = self._pointers_at(pointer)
                pointers.append(replace(start, at=word.at, offset=start.offset + length))
        else:
            filling = given.fillings.get(number, None if holder.variable else given.otherwise)
            data = bytes(holder.size) * bool(pointers)
            if filling and holder.takes_input:
                data = _remembered_fill(
                    filling._replace(seed=filling.seed + number), holder.size, self.compared
                )
        types = holder.stored_as or holder.loaded_as
        is_held = holder.parameter_at is not None or bool(holder.variable)
        return Raw(
            dtype="u8",
            count=holder.size,
            used_as=max(types, key=types.__getitem__, default=""),
            data=data,
            is_read_by_bytes=(holder.size == 1 and not holder.variable) or "i8" in holder.loaded_as,
            scalar=holder.parameter_at is not None,
            variable=holder.variable,
            indirect=not is_held,
            pointers=tuple(pointers),
        )

    def _pointers_at(self, word: Word) -> list[Pointer]:
        target, front = self.pointers[word], self.holders[word.holder].in_front
        to, offset = target + 1, self.holders[target].in_front
        if word.at != EVERY_WORD:
            return [Pointer(at=front + word.at, to=to, offset=offset)]
        count = min(_MOST_POINTERS_IN_AN_ARRAY, (self.holders[word.holder].size - front) // 8)
        return [Pointer(at=front + 8 * n, to=to, offset=offset + 256 * n) for n in range(count)]


def _variables(build: KernelCode) -> dict[str, tuple[int, bool]]:
    """Each with its size, and whether it is an input.

    The host usually fills in one that starts as zeros, if the compiler had to let it.
    """
    found, image = {}, build.image
    for symbol in (one for one in image.module.symbols if one.name in image.variables):
        region, offset, size = image.variables[symbol.name]
        start = image.contents.get((region, ""), b"\1")[offset : offset + size]
        is_input = symbol.binding != "local" and size <= _LARGEST_BUFFER and not any(start)
        found[symbol.name] = size, is_input
    return found
