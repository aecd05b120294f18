"""Kernels whose replies depend on the machine, and not on PTX alone: faults, and divergence."""

import random
from functools import cache

from emulator.building import cubin, scalar

from conformance.model.launch import Argument, Launch

FAULTS = {
    "null": "*(int *)(long long)zero = 1;",
    "misaligned_global": "*(int *)((char *)out + 1 + zero) = 1;",
    "misaligned_shared": "room[zero] = 1; out[0] = *(int *)((char *)room + 1 + zero);",
    "misaligned_local": "volatile int l[8]; l[zero] = 1; out[0] = *(volatile int *)((char *)l + zero + 2);",
    "misaligned_constant": "out[0] = *(int *)((char *)table + zero + 1);",
    "past_shared": "room[zero] = 1; out[0] = room[zero + 400];",
    "above_the_stack": "volatile int l[8]; l[zero] = 1; out[0] = l[zero + 200];",
    "below_the_stack": "volatile int l[8]; l[zero] = 1; out[0] = l[zero - 1000];",
    "shallow_recursion": "out[0] = descend(zero + 40);",
    "deep_recursion": "out[0] = descend(zero + 100);",
    "call_of_null": "((void (*)())(long long)zero)();",
    "call_of_data": "((void (*)())(out + zero))();",
    "call_inside_an_instruction": "((void (*)())((char *)&nothing + 4 + zero))();",
    "trap": "__trap();",
    "failed_assert": 'assert(zero && "never");',
    "prints": r'printf("%d|%5.2f|%-4s|%llx|%c|%+.1e|%u|%%|%hd\n", zero - 7, 2.5, "ab", 1ull << 40, 65, 1e10, -1, 70000);',
    "heap": "int *volatile p = (int *)malloc(40); p[9] = 5; out[0] = p[9]; out[1] = (size_t)p % 16; free(p); out[2] = !malloc(1ll << 40);",
    "lock": "room[0] = 0; __syncthreads(); while (atomicCAS(out + 1, 0, 1)) {} room[0] += threadIdx.x; __threadfence(); atomicExch(out + 1, 0); __syncthreads(); out[0] = room[0];",
    "flag_between_warps": "room[0] = 0; __syncthreads(); if (threadIdx.x < 32) { while (!room[0]) {} out[0] = room[0]; } else room[0] = 9;",
    "parameter_by_address": "out[0] = first(&zero) + first(table + 2);",
}  # fmt: skip
_THREADS = {"lock": 64, "flag_between_warps": 64}
_SHARED_BY_FAULTS = """
__constant__ int table[4] = {1, 2, 3, 4};
__device__ void nothing() {}
__device__ __noinline__ int first(const int *p) { return *p; }
__device__ __noinline__ int descend(int n) { return n ? 3 * descend(n - 1) ^ n : 1; }
"""


@cache
def faults_cubin(arch="sm_90"):
    kernels = (
        f'extern "C" __global__ void {name}(int *out, const __grid_constant__ int zero) '
        f"{{ __shared__ volatile int room[64]; {body} }}\n"
        for name, body in FAULTS.items()
    )
    return cubin(_SHARED_BY_FAULTS + "".join(kernels), arch)


def fault_launch(name):
    arguments = Argument(values=(0, 0, 0, 0)), scalar(0)
    return Launch(kernel=name, block=_THREADS.get(name, 1), arguments=arguments)


TRACES = 40
_TRACE = """extern "C" __global__ void trace{seed}(unsigned *log) {{
    __shared__ volatile unsigned clock;
    unsigned x = (threadIdx.x + {seed}) * 2654435761u, count = 0;
    x ^= x >> 15; x *= 0x85ebca6b; x ^= x >> 13;
    log += 32 * threadIdx.x; clock = 0; __syncwarp();
    {body}
}}
"""
_NOTE = (
    "{ unsigned now = clock; clock = now + 1; log[count++ % 32] = __activemask() + now * 1000003; }"
)


def _branches(chance, depth):
    """Nested branches and early returns. Each point notes who is there, and when."""
    parts = []
    for _ in range(chance.randint(1, 2)):
        test = f"(x >> {chance.randrange(24)} & {chance.choice((1, 1, 3, 7))}) {chance.choice('=!')}= 0"
        if depth and chance.random() < 0.7:
            parts.append(f"if ({test}) {{ {_branches(chance, depth - 1)} }}")
            parts += [f"else {{ x *= 5; {_branches(chance, depth - 1)} }}"] * chance.randint(0, 1)
        elif chance.random() < 0.3:
            parts.append(f"if ({test}) {{ {_NOTE} return; }}")
        parts.append(_NOTE)
    return " ".join(parts)


@cache
def traces_cubin():
    bodies = {seed: _branches(random.Random(seed), 3) for seed in range(TRACES)}
    return cubin("".join(_TRACE.format(seed=seed, body=body) for seed, body in bodies.items()))


def trace_launch(seed):
    return Launch(kernel=f"trace{seed}", block=32, arguments=(Argument(dtype="u32", count=1024),))
