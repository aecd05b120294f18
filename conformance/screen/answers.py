"""The questions that the screen answers. An answer depends on nothing but its arguments."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from conformance import emulator
from conformance.emulator.image import load
from conformance.model.digest import digest
from conformance.model.errors import ConformanceError, HarnessError, Unsupported, UsageError
from conformance.model.launch import Launch, Reply
from conformance.model.plain import from_plain, to_plain
from conformance.model.screening import Answer, Values, Witness
from conformance.screen.builds import KernelCode
from conformance.screen.parting import Parting, parting
from conformance.screen.search import WitnessSearch
from conformance.toolkits import cache as toolkit_cache


def is_identical(old: bytes, new: bytes, kernel: str, old_kernel: str | None = None) -> bool:
    """Whether all that the kernel can reach is the same in both, so that nothing need run."""
    try:
        return _build(old, old_kernel or kernel).fingerprint == _build(new, kernel).fingerprint
    except Unsupported:
        return old == new


def compare(
    old: bytes,
    new: bytes,
    kernel: str,
    stated: Sequence[Launch] = (),
    old_kernel: str | None = None,
    overflow_is_defined: bool = False,
) -> Answer:
    """`stated` launches are tried too. `old_kernel` is the old symbol, if that was another.

    Overflow is defined where both builds were assembled from the same PTX.
    """
    try:
        before, after = _build(old, old_kernel or kernel), _build(new, kernel)
        if before.fingerprint == after.fingerprint:
            return Answer(values=Values.IDENTICAL)
        parameters = [one.image.interface(one.kernel).parameters for one in (before, after)]
        if [size for _, size in parameters[0]] != [size for _, size in parameters[1]]:
            raise Unsupported("the two builds take different parameters")
        names = [sorted(one.image.variables.items()) for one in (before, after)]
        key = digest(
            _revision(),
            before.fingerprint,
            after.fingerprint,
            repr((names, stated)),
            overflow_is_defined,
        )
        path = toolkit_cache.cache_dir() / "screened" / f"{key[:32]}.json"
        with suppress(UsageError, TypeError):
            return from_plain(Answer, toolkit_cache.read_record(path), strict=True)
        emulator.prepare((old, new))
        answer = WitnessSearch(before, after, overflow_is_defined).answer(stated)
    except ConformanceError as reason:
        if old == new and kernel == (old_kernel or kernel):
            return Answer(values=Values.IDENTICAL)
        return Answer(values=Values.UNCHECKED, reason=str(reason))
    if not answer.witness:  # a witness names its kernel, which the key does not
        with suppress(HarnessError):
            toolkit_cache.write_record(path, to_plain(answer))
    return answer


def sides_with(
    other: bytes, witness: Witness, kernel: str | None = None
) -> Literal["old", "new"] | None:
    """Which build a third one agrees with, wherever those two differ."""
    try:
        third = emulator.emulate(
            other, replace(witness.launch, kernel=kernel or witness.launch.kernel)
        )
    except ConformanceError:
        return None
    if _agrees(third, witness.old, witness):
        return "old"
    return "new" if _agrees(third, witness.new, witness) else None


def where_they_part(
    old: bytes, new: bytes, witness: Witness, old_kernel: str | None = None
) -> Parting | None:
    """The instructions at which the builds first give other values, if those can be found."""
    kernel = witness.launch.kernel
    try:
        return parting(_build(old, old_kernel or kernel), _build(new, kernel), witness.launch)
    except ConformanceError:
        return None


def _agrees(third: Reply, side: Reply, witness: Witness) -> bool:
    old, new = witness.old, witness.new
    if third.ending != side.ending or (
        old.printed != new.printed and third.printed != side.printed
    ):
        return False
    columns = zip(
        witness.launch.arguments,
        old.computed,
        new.computed,
        side.computed,
        third.computed,
        strict=False,
    )
    for given, a, b, own, got in columns:
        if given.expect:
            x, y, wanted, found = (np.array(one.values, object) for one in (a, b, own, got))
            is_disputed = (x != y) & ((x == x) | (y == y))
            is_near = (found == wanted) | (found != found) & (wanted != wanted)
            if given.tolerance:
                is_near |= np.isclose(found.astype(float), wanted.astype(float), given.tolerance, 0)
            if (is_disputed & ~is_near).any():
                return False
    return True


@lru_cache(maxsize=64)
def _build(cubin: bytes, kernel: str) -> KernelCode:
    """Remembered, since a caller often asks whether two are identical before it compares them."""
    image = load(cubin)
    if kernel not in image.module.kernels or kernel not in image.functions:
        raise Unsupported(f"one of the builds has no kernel {kernel}")
    return KernelCode(image, kernel)


@cache
def _revision() -> str:
    """Changes with the code that makes an answer, so that none outlives a mended fault."""
    folders = Path(__file__).parent, Path(emulator.__file__).parent
    sources = sorted(path for folder in folders for path in folder.rglob("*.py"))
    return digest(np.__version__, [path.read_bytes() for path in sources])
