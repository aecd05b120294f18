"""Pairs of kernels that differ in a known way stand in for two builds of one."""

from functools import cache

import pytest
from emulator import building

from conformance import emulator, screen
from conformance.checks.values import judge_launch
from conformance.emulator.image import load
from conformance.model.launch import Argument, Launch

SHARED = """
struct View { long size; float *data; long stride; };
struct Node { int pad; const int *values; };
__constant__ int settings[4];
__device__ int total;
#define T threadIdx.x
"""
INTS, FLOATS = "int *out, const int *in", "float *out, const float *in"
PAIRS = {
    "same": {
        "reordered": (INTS, "out[T] = in[T] * 3 + T;", "out[T] = T + in[T] + (in[T] << 1) ^ gridDim.z - 1;"),
        "race": (INTS, "out[0] = in[T];", "out[0] = in[blockDim.x - 1 - T];"),
        "unset_in_old": (INTS, "__shared__ volatile int s[2]; out[T] = in[T] == 3 ? s[1] : 1;", "out[T] = 1;"),
        "overflow": (INTS, "int n = in[T]; asm(\"add.s32 %0, %0, 1;\" : \"+r\"(n)); out[T] = n > in[T];", "out[T] = 1;"),
        "boolean": ("int *out, const unsigned char *in", "out[T] = in[T] != 0;", "out[T] = in[T] & 1;"),
        "nan_bits": (FLOATS, "out[T] = in[T];", "out[T] = __fmul_rn(in[T], 1);"),
    },
    "rounding": {
        "contracted": (FLOATS, "out[T] = __fmul_rn(in[T], in[T]) + 1.5f;", "out[T] = fmaf(in[T], in[T], 1.5f);"),
        "reciprocal": (FLOATS, "out[T] = __fdiv_rn(in[T], 3);", "out[T] = in[T] * (1 / 3.f);"),
    },
    "different": {
        "at_an_edge": ("int *out, const short *in", "out[T] = in[T];", "out[T] = max(in[T], -32767);"),
        "behind_a_number": (INTS + ", int n", "out[T] = in[T];", "out[T] = n == 48879 ? 0 : in[T];"),
        "in_a_struct": ("View v", "if (T < v.size) v.data[T * v.stride] *= 2;", "if (T < v.size) v.data[T * v.stride] *= 2.001f;"),
        "in_memory": ("int *out, const Node *n", "out[T] = n->values[T];", "out[T] = n->values[T] | 64;"),
        "in_a_constant": (INTS, "out[T] = settings[1] + 1;", "out[T] = settings[2] + 1;"),
        "in_a_variable": (INTS, "atomicAdd(&total, in[T]);", "atomicAdd(&total, in[T] + 1);"),
        "beside_noise": ("float2 *out, const float *in", "out[T] = {5, in[T] / 3};", "out[T] = {6, in[T] / 3};"),
        "by_a_fault": (INTS, "out[T] = in[T];", "out[T] = *(int *)((char *)in + T);"),
        "early": (INTS, *(f"out[T] = __popc(__brev({one}(in[T], 2)) * 77);" for one in ("min", "umin"))),
        "early_through_memory": (INTS, *(f"__shared__ int s[1024]; s[T] = {one}(in[T], 2); __syncthreads(); out[T] = __brev(s[blockDim.x - 1 - T]);" for one in ("min", "umin"))),
        "early_in_another_lane": (INTS, *(f"out[T] = __brev(__shfl_xor_sync(~0, {one}(in[T], 2), 1));" for one in ("min", "umin"))),
        "always": (INTS, "out[T] = in[T] + 5;", "out[T] = in[T] + 6;"),
        "one_more_store": (INTS, "out[2 * T] = in[T];", "out[2 * T] = in[T]; out[2 * T + 1] = 77;"),
        "in_print": (INTS, 'printf("%d\\n", in[0]);', 'printf("%d\\n", in[1]);'),
    },
    "unchecked": {
        "unmodelled": (INTS, "out[T] = clock() * 0u + in[T];", "out[T] = in[T] + (clock() == 5);"),
        "little_ran": (INTS, "if (in[0] * in[1] == 0x12345671) out[T] = tgamma(1.0 * in[T]);", "if (in[1] * in[0] == 0x12345671) out[T] = lgamma(1.0 * in[T]);"),
        "beside_padding": (INTS, "__shared__ volatile int s[2]; out[2 * T] = s[1]; out[2 * T + 1] = in[T];", "__shared__ volatile int s[2]; out[2 * T] = s[1]; out[2 * T + 1] = in[T] == 3 ? 4 : in[T];"),
        "unset_in_new": (INTS + ", int n", "out[T] = 1;", "__shared__ volatile int s[2]; out[T] = n == 777 ? s[1] : 1;"),
    },
    "identical": {"untouched": (INTS, "out[T] = in[T];", "out[T] = in[T];")},
}  # fmt: skip
KERNELS = {name: pair for group in PAIRS.values() for name, pair in group.items()}


@cache
def build(side):
    kernels = (
        f'extern "C" __global__ void {name}({pair[0]}) {{ {pair[side]} }}\n'
        for name, pair in KERNELS.items()
    )
    return building.cubin(SHARED + "".join(kernels))


@pytest.mark.parametrize(
    ("values", "kernel"), [(values, name) for values in PAIRS for name in PAIRS[values]]
)
def test_the_answer(values, kernel):
    answer = screen.compare(build(1), build(2), kernel)
    assert answer.values == values, answer
    assert bool(answer.reason) == (values == "unchecked")
    assert answer.differs_on_overflow == (kernel == "overflow")
    if witness := answer.witness:
        assert not judge_launch(witness.launch, emulator.emulate(build(1), witness.launch))
        assert judge_launch(witness.launch, emulator.emulate(build(2), witness.launch))
        assert sum(one.length for one in witness.launch.arguments) < 3000
        assert [screen.sides_with(build(side), witness) for side in (1, 2)] == ["old", "new"]


def test_overflow_counts_where_it_is_defined():
    assert screen.compare(build(1), build(2), "overflow", overflow_is_defined=True).witness


def test_a_stated_launch_reaches_what_no_made_up_input_does():
    arguments = Argument(count=2), Argument(values=(0x12345671, 1))
    stated = Launch(kernel="little_ran", block=2, arguments=arguments)
    assert screen.compare(build(1), build(2), "little_ran", [stated]).values == "different"


def test_a_witness_repeats():
    first, second = (screen.compare(build(1), build(2), "at_an_edge") for _ in range(2))
    assert first.witness and first == second


def test_what_cannot_be_compared_is_unchecked():
    assert "no kernel absent" in screen.compare(build(1), build(2), "absent").reason
    assert "damaged" in screen.compare(build(1), build(2)[:999], "race").reason
    assert (
        "parameters" in screen.compare(build(1), build(2), "race", old_kernel="in_a_struct").reason
    )


def marked(kernel):
    witness = screen.compare(build(1), build(2), kernel).witness
    found = screen.where_they_part(build(1), build(2), witness)
    texts = []
    for side, trail in ((1, found.old), (2, found.new)):
        image, note = load(build(side)), trail and trail.notes[0]
        texts.append(
            note and image.instruction(image.functions[note.function].start + note.offset).opcode
        )
    return found.basis, *texts


@pytest.mark.parametrize("kernel", ["early", "early_through_memory", "early_in_another_lane"])
def test_a_difference_is_traced_back_to_the_first_instruction_that_shows_it(kernel):
    assert marked(kernel) == ("matched", "VIMNMX", "VIMNMX")


def test_what_cannot_be_traced_further_says_so():
    assert marked("by_a_fault") == ("ending", None, "LDG")
    assert marked("one_more_store") == ("one store", None, "STG")
    assert marked("always") == ("stored", "IADD3", "IADD3")
    faulting = screen.compare(build(1), build(2), "by_a_fault").witness
    assert "on the way" in {
        one.role for one in screen.where_they_part(build(1), build(2), faulting).new.notes
    }
    printing = screen.compare(build(1), build(2), "in_print").witness
    assert screen.where_they_part(build(1), build(2), printing) is None
