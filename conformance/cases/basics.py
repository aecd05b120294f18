"""The small modules that most cases link, and what they compute."""

from collections.abc import Callable
from typing import Any

from conformance.cases.dsl import link, maps, ptx, source
from conformance.checks.symbols import Defines, Resolved
from conformance.model.case import Case
from conformance.model.inputs import StepInput
from conformance.model.launch import Launch

INPUTS = (0, 1, 2, 3, 17, 100, -5, 12345)


def kernel(expression: str, declarations: str = "", name: str = "kernel") -> StepInput:
    """`entry` stores `expression` of its thread's input `x`."""
    return source(
        name,
        f"{declarations}\n__global__ void entry(const int *in, int *out) "
        f"{{ int x = in[threadIdx.x]; out[threadIdx.x] = {expression}; }}",
    )


def computes(function: Callable[[int], int], **launch: Any) -> Launch:
    """`entry` gives what `function` gives on the host."""
    return maps(INPUTS, [function(x) for x in INPUTS], **launch)


def _wrapped(value: int) -> int:
    return (value + 2**31) % 2**32 - 2**31


def exported(name: str, body: str) -> StepInput:
    """A module with the function `int name(int x)`."""
    return source(name, f"__device__ int {name}(int x) {{ {body} }}")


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

# 48 values live at once, so that a register cap has something to lower.
HUNGRY = kernel(
    "mix(in, x)",
    """__device__ __forceinline__ int mix(const volatile int *in, int x) {
        int v[48], sum = 0;
        _Pragma("unroll") for (int i = 0; i < 48; i++) v[i] = in[i % 8] + i;
        _Pragma("unroll") for (int i = 0; i < 48; i++) sum += in[i % 8] * (v[47 - i] ^ x);
        return sum;
    }""",
    "hungry",
)
MIXES = computes(
    lambda x: _wrapped(sum(INPUTS[i % 8] * (INPUTS[(47 - i) % 8] + 47 - i ^ x) for i in range(48)))
)

SMOKE_TEST = Case(id="smoke-test", steps=(link(ptx(KERNEL), ptx(BUMP)).expect(*WORKS),))
