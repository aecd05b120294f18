"""The causes of wrong values that users of JAX, CCCL, llama.cpp and mfaktc have reported."""

from conformance.cases.catalogue.wrong_code import ENTRY, MATH_API, program, sets_y
from conformance.cases.dsl import LANGUAGE, PTX_ISA, Area
from conformance.model.launch import Argument, Launch

case = Area("wrong-code", arch="sm_90")

case(
    "magnitude-clamped-into-a-table",
    MATH_API,
    "A magnitude that is clamped into [0, 7] is still that of its argument.",
    sets_y("y = max(min(abs(x), 7), 0);", lambda x: min(abs(x), 7), x=("i32", (-9, -2, 0, 4))),
)
case(
    "tie-between-short-magnitudes",
    LANGUAGE,
    "Of shorts that all have the magnitude 32768, none is smaller or larger than the first.",
    program(
        """struct Span { short low, high; int low_at, high_at; };
__device__ inline unsigned short size(short v) {
  return v < 0 ? (unsigned short)(~(unsigned short)v + 1) : (unsigned short)v;
}
__device__ inline bool less(const short &a, const short &b) { return size(a) < size(b); }
__device__ inline Span merge(const Span &a, const Span &b) {
  Span r = a;
  if (less(b.low, a.low) || (!less(a.low, b.low) && b.low_at < a.low_at)) { r.low = b.low; r.low_at = b.low_at; }
  if (less(a.high, b.high) || (!less(b.high, a.high) && b.high_at < a.high_at)) { r.high = b.high; r.high_at = b.high_at; }
  return r;
}
"""
        + ENTRY
        + """(int *out, const short *samples, const int *places) {
  int t = threadIdx.x;
  Span mine{samples[t], samples[t], places[t], places[t]}, other;
  unsigned words[3];
  memcpy(words, &mine, 12);
  for (int k = 0; k < 3; k++) words[k] = __shfl_down_sync(~0u, words[k], 1);
  memcpy(&other, words, 12);
  if (t < 31) mine = merge(mine, other);
  if (t == 0) { out[0] = mine.low; out[1] = mine.low_at; out[2] = mine.high; out[3] = mine.high_at; }
}"""
    ).expect(
        Launch(
            block=32,
            arguments=(
                Argument(expect=(-32768, 0, -32768, 0)),
                Argument(dtype="i16", values=(-32768,) * 32),
                Argument(values=tuple(range(32))),
            ),
        )
    ),
)
case(
    "bytes-of-a-word-of-two-halves",
    LANGUAGE,
    "Each byte of a word that was put together from two halves holds 8 bits.",
    program(
        ENTRY
        + """(int *__restrict__ out, const unsigned short *halves, const unsigned short *ninth) {
  int t = threadIdx.x, word = halves[2 * t];
  word |= halves[2 * t + 1] << 16;
  const unsigned char *bytes = (const unsigned char *)&word;
  int flags = ninth[t];
#pragma unroll
  for (int i = 0; i < 4; i++) out[i] = bytes[i] | (flags >> i & 1) << 8;
}"""
    ).expect(
        Launch(
            arguments=(
                Argument(expect=(5, 257, 7, 258)),
                Argument(dtype="u16", values=(0x0105, 0x0207)),
                Argument(dtype="u16", values=(0b1010,)),
            )
        )
    ),
    arch="sm_120",
)
case(
    "carry-between-asm-statements",
    PTX_ISA,
    "A carry lasts from one asm statement to the next, as much code assumes.",
    program(
        ENTRY
        + """(unsigned *out, const unsigned *base, const unsigned *steps, int count) {
  unsigned low = base[0], high = base[1];
#pragma unroll 1
  for (int i = 0; i < count; i++) {
    unsigned sum, carried;
    asm("add.cc.u32 %0, %1, %2;" : "=r"(sum) : "r"(low), "r"(steps[i]));
    asm("addc.u32 %0, %1, 0;" : "=r"(carried) : "r"(high));
    out[2 * i] = sum;
    out[2 * i + 1] = carried;
  }
}"""
    ).expect(
        Launch(
            arguments=(
                Argument(dtype="u32", expect=(0, 8, 2**32 - 1, 7)),
                Argument(dtype="u32", values=(2**32 - 1, 7)),
                Argument(dtype="u32", values=(1, 0)),
                Argument(values=(2,), scalar=True),
            )
        )
    ),
)
