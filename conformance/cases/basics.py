"""The small modules that most cases link, and what they compute."""

from collections.abc import Callable
from typing import Any

from conformance.cases.dsl import link, maps, ptx, source
from conformance.checks import Defines, Resolved
from conformance.model.case import Case
from conformance.model.inputs import Input
from conformance.model.launch import Launch

INPUTS = (0, 1, 2, 3, 17, 100, -5, 12345)


def kernel(expression: str, declarations: str = "", name: str = "kernel") -> Input:
    """`entry` stores `expression` of its thread's input `x`."""
    return source(
        name,
        f"{declarations}\n__global__ void entry(const int *in, int *out) "
        f"{{ int x = in[threadIdx.x]; out[threadIdx.x] = {expression}; }}",
    )


def computes(function: Callable[[int], int], **launch: Any) -> Launch:
    """`entry` gives what `function` gives on the host."""
    return maps(INPUTS, [function(x) for x in INPUTS], **launch)


KERNEL = kernel("bump(x)", "__device__ int bump(int);")
BUMP = source("bump", "__device__ int bump(int x) { return 3 * x + 7; }")
RIVAL = source("rival", "__device__ int bump(int x) { return 5 * x + 11; }")
RELAY = source(
    "relay", "__device__ int leaf(int); __device__ int bump(int x) { return leaf(x) + 1; }"
)
LEAF = source("leaf", "__device__ int leaf(int x) { return 2 * x; }")
ALONE = kernel("3 * x + 7", name="alone")

BUMPS = computes(lambda x: 3 * x + 7)
RIVALS = computes(lambda x: 5 * x + 11)
RELAYS = computes(lambda x: 2 * x + 1)

WORKS = (Defines("entry"), Resolved(), BUMPS)
"""What a link of `KERNEL` and `BUMP` owes, in any form."""

SMOKE_TEST = Case(id="smoke-test", steps=(link(ptx(KERNEL), ptx(BUMP)).expect(*WORKS),))
