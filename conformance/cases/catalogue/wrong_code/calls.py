"""Values that change on their way into or out of a function."""

from conformance.cases.catalogue.wrong_code import ENTRY, gives, program, sets_y, stores
from conformance.cases.dsl import LANGUAGE, PRACTICE, Area, cpp, link_as
from conformance.model.kinds import Kind
from conformance.model.launch import Argument, Launch

case = Area("wrong-code", arch="sm_90")

RECORD = "struct __attribute__((packed)) Record { signed char tag[3]; unsigned words[2]; };\n"
case.in_each_form(
    "packed-result",
    LANGUAGE,
    "A packed struct that another module returns arrives as it was made.",
    lambda link: link(
        cpp(
            "kernel",
            RECORD
            + """__device__ Record make();
extern "C" __global__ void entry(int *out) {
  Record r = make();
  out[0] = r.tag[0]; out[1] = r.words[0]; out[2] = r.words[1];
}""",
        ),
        cpp(
            "make",
            RECORD
            + "__device__ __noinline__ Record make() { Record r = {{7, 8, 9}, {1000000, 2000000}}; return r; }",
        ),
    ).expect(Launch(arguments=(Argument(expect=(7, 1000000, 2000000)),))),
)
case(
    "packed-argument",
    LANGUAGE,
    "A packed struct arrives as it was passed.",
    program(
        "struct __attribute__((packed, aligned(8))) Record { short a; int b; };\n"
        "__device__ __noinline__ int second(Record r) { return r.b; }\n"
        + ENTRY
        + "(int *out, const int *in) { out[0] = second(Record{1, in[0]}); }"
    ).expect(gives(lambda x: x, [5])),
)

PAIR = "struct Pair { short first; int second; };\n"
case(
    "low-half-of-a-returned-member",
    LANGUAGE,
    "The low half of a returned struct's second member is not its first member.",
    program(
        PAIR
        + "__device__ Pair make();\n"
        + ENTRY
        + "(int *out, const unsigned short *low) { out[0] = low[0] | make().second << 16; }",
        PAIR + "__device__ Pair make() { return Pair{1, 2}; }",
    ).expect(gives(lambda low: low | 2 << 16, [5], dtype="u16", result="i32")),
)
case(
    "signed-byte-to-unsigned-to-double",
    LANGUAGE,
    "A negative byte that a function converts to unsigned, then to double, is large and positive.",
    program(
        "__device__ __noinline__ double convert(signed char x) { return (unsigned)x; }\n"
        + ENTRY
        + "(unsigned *out) { out[threadIdx.x] = convert(-4); }"
    ).expect(stores(2**32 - 4, dtype="u32")),
)

DEPTHS = [int(digit) for digit in "13130111330111121320300000000312"]
case(
    "shuffle-after-recursion",
    LANGUAGE,
    "A shuffle waits for the threads that it names, however deep each has recursed before.",
    link_as(
        Kind.LTOIR,
        cpp(
            "kernel",
            "__device__ int descend(unsigned n) { if (n == 0) return 0; return 1 >> descend(n - 1); }\n"
            + ENTRY
            + """(int *out, const int *depth, int *kept) {
  kept[threadIdx.x] = descend(depth[threadIdx.x]);
  out[threadIdx.x] = __shfl_sync(~0u, depth[threadIdx.x] + 40, 1);
}""",
        ),
    ).expect(
        Launch(
            block=32,
            arguments=(
                Argument(expect=(40 + DEPTHS[1],) * 32),
                Argument(values=tuple(DEPTHS)),
                Argument(expect=tuple(depth % 2 for depth in DEPTHS)),
            ),
            stack_bytes=8192,
        )
    ),
)

LARGE = "struct Large { long long values[32]; };\n"
case(
    "weak-function-with-a-large-result",
    PRACTICE,
    "A call goes to the strong definition, though the caller's module has a weak one.",
    program(
        LARGE
        + "__attribute__((weak)) __device__ Large make(long long) { return {}; }\n"
        + ENTRY
        + "(long long *out, const long long *in) { out[0] = make(in[0]).values[0]; }",
        LARGE + "__device__ Large make(long long x) { return {{x}}; }",
    ).expect(gives(lambda x: x, [5], dtype="i64")),
    needs={"producer": ">=13.4"},  # earlier ones ignore the attribute
)
case(
    "shuffle-after-an-indirect-call",
    LANGUAGE,
    "A shuffle waits for the threads that it names, whichever function each has called before.",
    program(
        """__device__ __noinline__ unsigned widen(bool truth) { return truth; }
__device__ int a(int) { return 0; }
__device__ int b(int) { return 0; }
__device__ int (*early[2])(int) = {a, b};
__device__ int c() { return 0; }
__device__ int d() { return 0; }
__device__ int (*late[2])() = {c, d};
__device__ __noinline__ unsigned through(unsigned n) { late[n % 2](); return 0; }
"""
        + ENTRY
        + """(int *out, const unsigned *which) {
  unsigned first = widen(true);
  early[first % 2](__shfl_down_sync(~0u, 0, 1));
  out[threadIdx.x] = 0;
  through(which[threadIdx.x]);
  out[32 + threadIdx.x] = __shfl_xor_sync(~0u, 7, 1);
}"""
    ).expect(
        Launch(
            block=32,
            arguments=(Argument(expect=(0,) * 32 + (7,) * 32), Argument(values=(0, 1) * 16)),
            stack_bytes=8192,
        )
    ),
)
case(
    "member-of-an-argument-in-each-thread",
    LANGUAGE,
    "A struct that is passed on the stack holds each thread's own values.",
    sets_y(
        "y = down(1, 0, Outer{{{1, 1, 1, 1, 0, 1, 0, 1, 1, 1, 0, 0, 0, x}}}).value;",
        lambda x: int(x in (0, 1)),
        y="u16",
        before="""struct Short { unsigned short value; };
struct Row { int cells[14]; };
struct Outer { Row row; };
inline __device__ unsigned __int128 divide(unsigned __int128 a, unsigned __int128 b) {
  return b == 0 ? a : a / b;
}
__device__ Short down(unsigned depth, int kept, Outer outer) {
  if (depth == 0) return Short{(unsigned short)kept};
  Short result = down(0, divide(1, outer.row.cells[13]), outer);
  unsigned unused = result.value;
  return result;
}
""",
        x=("i32", (0, 1, 30954, -64)),
    ),
)
LOW = """struct __attribute__((aligned(2))) Low { long long wide; int a, b; };
struct Six { long long a, b, c; };
struct Four { int a, b, c, d; };
__device__ int sum(int, int, Six, Four, int, Low low)"""
case(
    "argument-aligned-below-the-natural",
    LANGUAGE,
    "An argument is read with no more alignment than it is passed with.",
    program(
        f"{LOW};\n{ENTRY}(int *out) {{ out[0] = sum(0, 0, {{}}, {{}}, 0, {{1, 2, 3}}); }}",
        LOW + " { return low.a + low.b; }",
    ).expect(stores(5)),
)
