"""The ways in which threads communicate. All threads take part, so each result is determined."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

from conformance.hunt.language.types import I32, U32, U64, Scalar

WARP = 32
MOST_THREADS = 64
MOST_BLOCKS = 2

Compute = Callable[[Sequence[int], int, int], int]
"""A thread's result follows from its warp's or block's values, its place and its selector."""


_SHUFFLE = "{{ .reg .b32 n; and.b32 n, %2, 31; shfl.sync.{}.b32 %0, %1, n, {}, -1; }}"
_VOTE = (
    "{{ .reg .pred p; setp.{}.u32 p, %1, 0; vote.sync.{}.pred p, p, -1; selp.u32 %0, 1, 0, p; }}"
)
_IN_PTX = {
    "shfl_i32": _SHUFFLE.format("idx", 31),
    "shfl_xor_i32": _SHUFFLE.format("bfly", 31),
    "shfl_up_i32": _SHUFFLE.format("up", 0),
    "shfl_down_i32": _SHUFFLE.format("down", 31),
    "any": _VOTE.format("eq", "any"),
    "all": _VOTE.format("ne", "all"),
    "ballot": "{ .reg .pred p; and.b32 %0, %1, 1; setp.ne.u32 p, %0, 0; "
    "vote.sync.ballot.b32 %0, p, -1; }",
    "match_any": "match.any.sync.b32 %0, %1, -1;",
}


@dataclass(frozen=True)
class Collective:
    name: str
    feature: str
    """`warp` or `block`: the threads that take part."""
    type: Scalar
    body: str
    """The body of a C++ function of the value `v` and the selector `n`."""
    compute: Compute
    instruction: str = ""
    """The same as PTX, with `%0` for the result, `%1` the value and `%2` the selector."""


def _in_a_warp() -> Iterator[Collective]:
    def warp(name: str, t: Scalar, call: str, compute: Compute) -> Collective:
        return Collective(name, "warp", t, f"return {call};", compute, _IN_PTX.get(name, ""))

    shuffles: dict[str, Compute] = {
        "shfl": lambda v, i, n: v[n % WARP],
        "shfl_xor": lambda v, i, n: v[i ^ n % WARP],
        "shfl_up": lambda v, i, n: v[i - n % WARP if i >= n % WARP else i],
        "shfl_down": lambda v, i, n: v[i + n % WARP if i + n % WARP < WARP else i],
    }
    for name, compute in shuffles.items():
        for t in (I32, U64):
            yield warp(f"{name}_{t.name}", t, f"__{name}_sync(~0u, v, n % {WARP})", compute)
    votes: dict[str, tuple[str, Compute]] = {
        "ballot": ("v & 1", lambda v, i, n: sum((x & 1) << k for k, x in enumerate(v))),
        "any": ("v == 0", lambda v, i, n: int(not all(v))),
        "all": ("v != 0", lambda v, i, n: int(all(v))),
        "match_any": ("v", lambda v, i, n: sum((x == v[i]) << k for k, x in enumerate(v))),
    }
    for name, (operand, compute) in votes.items():
        as_truth = " != 0" if name in ("any", "all") else ""
        yield warp(name, U32, f"__{name}_sync(~0u, {operand}){as_truth}", compute)


def _folded(t: Scalar, combine: Callable[[int, int], int]) -> Compute:
    return lambda v, i, n: t.wrap(reduce(combine, v))


def _in_a_block() -> Iterator[Collective]:
    def block(name: str, t: Scalar, body: str, compute: Compute) -> Collective:
        return Collective(f"{name}_{t.name}", "block", t, body, compute)

    count = "return __syncthreads_count(v & 1);"
    yield block("count", U32, count, lambda v, i, n: sum(x & 1 for x in v))
    for t in (I32, U64):
        swap = (
            f"static __shared__ {t.spelling} tile[{MOST_THREADS}]; tile[threadIdx.x] = v; "
            "__syncthreads(); v = tile[n % blockDim.x]; __syncthreads(); return v;"
        )
        yield block("swap", t, swap, lambda v, i, n: v[n % len(v)])
    atomics: dict[str, Callable[[int, int], int]] = {
        "Add": operator.add, "Xor": operator.xor, "And": operator.and_, "Or": operator.or_,
        "Min": min, "Max": max,
    }  # fmt: skip
    homes = {
        "atomic": "static __shared__ {0} total;",
        "global_atomic": f"static {{0}} totals[{MOST_BLOCKS}]; {{0}} &total = totals[blockIdx.x];",
    }
    for (name, combine), (kind, home), t in product(
        atomics.items(), homes.items(), (I32, U32, U64)
    ):
        fold = (
            f"{home.format(t.spelling)} if (threadIdx.x == 0) total = v; "
            f"__syncthreads(); if (threadIdx.x != 0) atomic{name}(&total, v); "
            f"__syncthreads(); v = *(volatile {t.spelling} *)&total; __syncthreads(); return v;"
        )
        yield block(f"{kind}_{name.lower()}", t, fold, _folded(t, combine))


COLLECTIVES = {one.name: one for one in (*_in_a_warp(), *_in_a_block())}
