"""Structs and arrays whose bytes end up in the wrong place."""

from conformance.cases.catalogue.wrong_code import ENTRY, gives, program, stores
from conformance.cases.dsl import LANGUAGE, Area
from conformance.model.launch import Argument, Launch

case = Area("wrong-code", arch="sm_90")

NESTED = (
    "struct Inner { short a[1]; int b; };\nstruct Outer { unsigned short tag; Inner inner; };\n"
)
case(
    "nested-initialiser-skips-padding",
    LANGUAGE,
    "A nested struct is initialised where it lies, after the padding before it.",
    program(
        NESTED
        + "__device__ void look(const Outer *);\n"
        + ENTRY
        + "(int *out) { Outer v = {0, {{7}, 0}}; look(&v); out[0] = v.inner.a[0]; }",
        NESTED + "__device__ void look(const Outer *) {}",
    ).expect(stores(7)),
)
case(
    "alignment-below-the-natural-one",
    LANGUAGE,
    "A member has one offset, though its neighbour asks for less alignment than its double needs.",
    program(
        """struct __attribute__((aligned(4))) Head { double d; int i; };
struct Whole { Head head; int last; };
__device__ Whole whole = {{1.0, 2}, 3};
__device__ const int *last = &whole.last;
"""
        + ENTRY
        + "(int *out) { out[0] = *last; }"
    ).expect(stores(3)),
)
case(
    "packed-array-in-local-memory",
    LANGUAGE,
    "A wide member of a packed struct is stored without assuming that it is aligned.",
    program(
        "struct __attribute__((packed)) Item { unsigned flag : 2; unsigned __int128 wide[1]; };\n"
        + ENTRY
        + """(int *out, const int *in) {
  Item items[2] = {{1, {0}}, {1, {(unsigned __int128)in[threadIdx.x]}}};
  #pragma unroll 1
  for (int i = 0; i < 12; i++) items[1].wide[0] = items[in[threadIdx.x] % 2u].wide[0];
  out[threadIdx.x] = items[1].wide[0];
}"""
    ).expect(gives(lambda x: x * (x % 2), (4, 5))),
)
case(
    "copy-of-part-of-a-constant",
    LANGUAGE,
    "memcpy of 11 bytes leaves the twelfth alone.",
    program(
        ENTRY
        + """(int *out) {
  unsigned from[3] = {1, 1, 0xffffffff};
  int to[3] = {0, 0, 0};
  memcpy((char *)to, (const char *)from, 11);
  out[0] = to[2];
}"""
    ).expect(stores(0xFFFFFF)),
)
case(
    "upper-half-of-a-loaded-byte",
    LANGUAGE,
    "The upper half of a widened byte is 0 when its lower half is written over.",
    program(
        ENTRY
        + """(int *out, const unsigned char *in) {
  unsigned char from[5] = {0, 0, 1, 1, 1};
  int to[5] = {1, 0, 1, 0, in[threadIdx.x]};
  memcpy((char *)to + 13, from, 5);
  out[threadIdx.x] = to[4];
}"""
    ).expect(gives(lambda x: 0x101, (0, 1), dtype="u8", result="i32")),
)
case(
    "copy-between-unaligned-places",
    LANGUAGE,
    "memcpy between local arrays moves every byte by the same distance.",
    program(
        ENTRY
        + """(int *words, long long *out, unsigned *ones, unsigned long long x, const unsigned long long *a, const int *b) {
  words[threadIdx.x] = 1;
  out[threadIdx.x] = 1;
  words[4 + threadIdx.x] = x;
  ones[threadIdx.x] = 1;
  int from[6] = {(int)a[threadIdx.x], 0, 0, (int)x, 0, b[threadIdx.x]};
  long long to[4] = {0, 0, 0, 0};
  memcpy((char *)to + 3, (const char *)from + 1, 23);
  out[4 + threadIdx.x] = to[0];
  out[8 + threadIdx.x] = to[1];
  out[12 + threadIdx.x] = to[2];
}"""
    ).expect(
        Launch(
            block=4,
            arguments=(
                Argument(expect=(1,) * 4 + (4,) * 4),
                Argument(dtype="i64", expect=(1,) * 4 + (0,) * 4 + (4 << 48,) * 4 + (5 << 48,) * 4),
                Argument(dtype="u32", expect=(1,) * 4),
                Argument(dtype="u64", values=(4,), scalar=True),
                Argument(dtype="u64", values=(0,) * 4),
                Argument(values=(5,) * 4),
            ),
        )
    ),
)
case(
    "read-through-a-chosen-pointer",
    LANGUAGE,
    "A read through a pointer to one of two variables sees the last write to it.",
    program(
        ENTRY
        + """(int *__restrict__ out, double *__restrict__ flags, const int *__restrict__ in,
    const double *__restrict__ choices, const unsigned *__restrict__ words) {
  int i = threadIdx.x;
  flags[i] = (words[i] ? 0.0 : 1.0) + 0;
  int x = in[i];
  double choice = choices[i];
  int a = x, b = 1;
  int *p = choice ? &b : &a;
  a = 0;
  out[i] = *p;
}"""
    ).expect(
        Launch(
            block=2,
            arguments=(
                Argument(expect=(0, 1)),
                Argument(dtype="f64", expect=(0.0, 0.0)),
                Argument(values=(5, 5)),
                Argument(dtype="f64", values=(0.0, 1.0)),
                Argument(dtype="u32", values=(1, 1)),
            ),
        )
    ),
)
