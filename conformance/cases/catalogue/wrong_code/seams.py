"""Links that go wrong between modules, or between one link and the next."""

from conformance.cases.basics import BUMP, BUMPS, KERNEL, RIVAL, WORKS, computes, kernel
from conformance.cases.catalogue.wrong_code import ASSEMBLED_BY_THE_LINKER, ENTRY, program, stores
from conformance.cases.dsl import (
    GUIDE,
    HEADER,
    LANGUAGE,
    NVVM_IR,
    PRACTICE,
    PTX_ISA,
    Area,
    cubin,
    earlier,
    fatbin,
    link,
    link_as,
    lto,
    ltoir,
    ptx,
    ptx_text,
    source,
)
from conformance.cases.nvvm_ir import module
from conformance.model.launch import Argument, Launch

case = Area("seams", arch="sm_90")

case(
    "table-in-native-module",
    GUIDE,
    "LTO keeps a function whose only use is in a cubin's table.",
    lto(
        ltoir(
            kernel(
                "table[0](x)",
                "extern __device__ int (*table[1])(int); __device__ int twice(int x) { return 2 * x; }",
            )
        ),
        cubin(
            source("table", "__device__ int twice(int); __device__ int (*table[1])(int) = {twice};")
        ),
    ).expect(computes(lambda x: 2 * x)),
)
case(
    "table-beside-a-weak-definition",
    PRACTICE,
    "A table holds the strong definition of a function, though its own module has a weak one.",
    link(
        ptx(kernel("table[0](x)", "extern __device__ int (*table[1])(int);")),
        ptx(BUMP),
        ptx_text(
            "table",
            ".weak .func (.param .b32 r) bump(.param .b32 x) { st.param.b32 [r], 0; ret; }\n"
            ".visible .global .align 8 .u64 table[1] = {bump};",
        ),
    ).expect(BUMPS),
)
case(
    "constant-from-a-later-stage",
    HEADER,
    "An incremental link leaves the use of an undefined __constant__ variable for a later link to resolve.",
    link(ptx(kernel("x * factor", "extern __constant__ int factor;")), incremental=True),
    link(earlier(0), ptx(source("factor", "__constant__ int factor = 3;"))).expect(
        computes(lambda x: 3 * x)
    ),
)
RESULT = "struct Result { int value; };\n"
case(
    "table-of-functions-with-a-struct-result",
    LANGUAGE,
    "A function that returns a struct can stand in another module's table.",
    link(
        ptx(kernel("table[0](x).value", RESULT + "extern __device__ Result (*table[1])(int);")),
        ptx(
            source(
                "table",
                RESULT
                + "__device__ Result wrap(int); __device__ Result (*table[1])(int) = {wrap};",
            )
        ),
        ptx(source("wrap", RESULT + "__device__ Result wrap(int x) { return {x}; }")),
    ).expect(computes(lambda x: x)),
)
case(
    "unused-variables-and-a-constant-address",
    HEADER,
    "Optimising unused variables keeps a pointer to a __constant__ variable usable.",
    lto(
        ltoir(
            kernel(
                "x * *pointer",
                "__constant__ int factor = 3; __device__ const int *pointer = &factor;",
            )
        ),
        optimize_unused_variables=True,
        kernels_used=["entry"],
    ).expect(computes(lambda x: 3 * x)),
)
case(
    "large-aligned-argument-through-a-table",
    LANGUAGE,
    "A call through a table takes the arguments that a direct call takes.",
    program(
        """struct Small { __int128 a; };
struct Large { unsigned a; __int128 b[8]; };
__device__ int first(Small, Large large) { return large.a; }
__device__ int (*table[1])(Small, Large) = {first};
"""
        + ENTRY
        + "(int *out) { out[0] = table[0](Small{0}, Large{7}); }"
    ).expect(stores(7)),
    needs={"producer": ">=12.3"},  # earlier compilers never finish it
)
case(
    "duplicate-after-lto",
    PRACTICE,
    "A duplicate definition does not crash a process that has made an LTO link.",
    lto(ltoir(KERNEL), ltoir(BUMP)).expect(*WORKS),
    link(ptx(KERNEL), ptx(BUMP), ptx(RIVAL)).unspecified(),
)

TWO_SHARED_ARRAYS = """@pool = {pool}, align 16
@fixed = internal addrspace(3) global [4 x i32] undef, align 4
define void @entry(i32* %out, i32 %n) {{
  %i = sext i32 %n to i64
  %j = add i64 %i, 1
  %p = getelementptr [0 x i32], [0 x i32] addrspace(3)* @pool, i64 0, i64 %j
  %f = getelementptr [4 x i32], [4 x i32] addrspace(3)* @fixed, i64 0, i64 %i
  store volatile i32 11, i32 addrspace(3)* %f
  store volatile i32 22, i32 addrspace(3)* %p
  %a = load volatile i32, i32 addrspace(3)* %f
  %b = load volatile i32, i32 addrspace(3)* %p
  %second = getelementptr i32, i32* %out, i64 1
  store i32 %a, i32* %out
  store i32 %b, i32* %second
  ret void
}}
@llvm.used = appending global [1 x i8*] [i8* bitcast (void (i32*, i32)* @entry to i8*)], section "llvm.metadata"
!nvvm.annotations = !{{!1}}
!1 = !{{void (i32*, i32)* @entry, !"kernel", i32 1}}"""
STAY_APART = Launch(
    shared_bytes=64, arguments=(Argument(expect=(11, 22)), Argument(values=(1,), scalar=True))
)
for linkage, pool in {
    "external": "external addrspace(3) global [0 x i32]",
    "internal": "internal addrspace(3) global [0 x i32] undef",
}.items():
    arrays = module("arrays", TWO_SHARED_ARRAYS.format(pool=pool))
    for form in ASSEMBLED_BY_THE_LINKER:
        case(
            f"zero-length-shared/{linkage}/{form}",
            NVVM_IR,
            "A shared array of no length, used as the dynamic one, lies apart from a static one.",
            link_as(form, arrays).expect(STAY_APART),
        )

case(
    "unused-variables-and-two-constant-tables",
    HEADER,
    "Optimising unused variables copes with __constant__ tables of functions in two modules.",
    link(
        ptx(
            kernel(
                "near[0](x) + far[1](x)",
                "__device__ int same(int x) { return x; }\n"
                "__constant__ int (*near[3])(int) = {same, same, same};\n"
                "extern __constant__ int (*far[3])(int);",
            )
        ),
        ptx(
            source(
                "far",
                "__device__ int same(int);\n__constant__ int (*far[3])(int) = {same, same, same};",
            )
        ),
        optimize_unused_variables=True,
        kernels_used=["entry"],
    ).expect(computes(lambda x: 2 * x)),
)
case(
    "plain-ptx-beside-specific-ptx",
    PTX_ISA,
    "A link for sm_120 takes a fatbin's PTX for sm_120, and not that for sm_120a.",
    link(ptx(KERNEL), fatbin(ptx(BUMP, arch="sm_120"), ptx(BUMP, arch="sm_120a"))).expect(BUMPS),
    arch="sm_120",
    since="12.8",
    linker="nvjitlink",
)
