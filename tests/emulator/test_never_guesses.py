"""What the emulator does not know, it says."""

import random
from dataclasses import replace
from functools import cache

import pytest
from emulator import building
from emulator.building import scalar

from conformance import emulator
from conformance.emulator import isa, syntax
from conformance.model.errors import HarnessError, Unsupported
from conformance.model.launch import Argument, Launch

KERNELS = """
#define KERNEL extern "C" __global__ void
KERNEL count(int *out) { atomicAdd(out, blockIdx.y + threadIdx.z + 1); }
KERNEL endless(volatile int *out) { while (out[0] != 7) {} }
KERNEL unwritten(int *out) { __shared__ volatile int room[2]; room[0] = 1; out[0] = room[1]; }
KERNEL overrun(int *out) { out[100] = 1; }
KERNEL timed(int *out) { out[0] = clock(); }
KERNEL textured(int *out) { out[0] = tex1Dfetch<int>(out[0], 0); }
KERNEL tensor(int *out) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%0}, {%1}, {%0, %1};" : "+r"(out[0]), "+r"(out[1]));
}
KERNEL fast(float *out, int n) { out[0] = __expf(out[0]); out[1] = n / (n - 5); }
"""
OUT = Argument(values=(0, 0))


@cache
def cubin():
    return building.cubin(KERNELS)


def emulate(kernel, *arguments, **how):
    return emulator.emulate(cubin(), Launch(kernel=kernel, arguments=arguments or (OUT,), **how))


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        ("tensor", "tensor cores"),
        ("textured", "textures|the operand"),
        ("timed", "SR_CLOCKLO"),
        ("overrun", "just outside a buffer"),
    ],
)
def test_it_names_what_it_does_not_model(kernel, reason):
    with pytest.raises(emulator.Unmodelled, match=reason):
        emulate(kernel, block=32)


@pytest.mark.parametrize("text", ["FROB R0, R1", "IABS.NEW R0, R1", "POPC R0, R1.H1", "MOV R0, @"])
def test_an_unknown_opcode_modifier_or_operand_is_refused(text):
    with pytest.raises(emulator.Unmodelled):
        isa.meaning_of(syntax.parse(text, 0))


def test_an_endless_loop_spends_the_budget():
    with pytest.raises(emulator.Endless, match="had not ended"):
        emulate("endless", seconds=0.1)


def test_a_huge_grid_is_given_up_after_its_first_blocks():
    with pytest.raises(emulator.Endless, match="a grid of"):
        emulate("count", grid=(2**31 - 1, 65535), block=1024)


def test_a_grid_of_many_batches_runs_every_thread():
    reply = emulate("count", grid=(300, 3), block=(5, 7, 3))
    assert reply.computed[0].values[0] == 300 * 35 * sum(
        y + z + 1 for y in range(3) for z in range(3)
    )


def test_a_result_that_depends_on_unwritten_memory_says_so():
    assert emulate("unwritten").unwritten
    assert not emulate("count").unwritten


def test_only_approximate_results_have_margins():
    (got, _) = emulate("fast", Argument(dtype="f32", values=(1, 0)), scalar(12)).computed
    assert got.values == pytest.approx((2.718282, 1))
    assert 0 < got.margins[0] < 1e-5
    assert got.margins[1] == 0


def test_launches_that_the_driver_would_refuse():
    assert emulate("count", block=2048).ending == "INVALID_VALUE"
    assert emulate("count", grid=0).ending == "INVALID_VALUE"
    assert emulate("count", shared_bytes=1 << 40).ending == "INVALID_VALUE"
    assert emulate("absent").ending == "NOT_FOUND"
    with pytest.raises(HarnessError, match="parameter 2 of fast takes 4 bytes"):
        emulate("fast", OUT)


def test_a_damaged_cubin_gives_a_reply_or_a_reason():
    whole, chance = building.cubin(KERNELS.partition("KERNEL endless")[0]), random.Random(22)
    launch, refused = Launch(kernel="count", arguments=(OUT,), seconds=0.05), 0
    code = whole.index(emulator.image.load(whole).module.code["count"])
    for _ in range(400):
        damaged = bytearray(whole)
        for at in chance.sample(range(len(whole)), 4):
            if not code <= at < code + 512:  # new instruction words would each start nvdisasm
                damaged[at] = chance.choice((0, 0xFF, chance.randrange(256)))
        try:
            emulator.emulate(bytes(damaged), launch)
        except (Unsupported, HarnessError):
            refused += 1
    assert refused > 20
    for damaged in (whole[:900], whole[:code] + b"\xff" * 32 + whole[code + 32 :], b""):
        with pytest.raises(Unsupported, match=r"damaged|cannot read"):
            emulator.emulate(damaged, replace(launch, seconds=None))
