"""Python compiled by numba-cuda, linked with CUDA C++."""

from dataclasses import replace

from conformance.cases.basics import BUMP, BUMPS, KERNEL, WORKS
from conformance.cases.dsl import WRAPPER, Area, cubin, link, link_as, lto, ltoir, maps, raw
from conformance.checks.code import HasSection, PtxHas, Uses
from conformance.checks.symbols import Defines, LeavesUndefined, Omits, Resolved
from conformance.model.inputs import Compiled, StepInput
from conformance.model.kinds import Kind

# numba-cuda supports CUDA 12.2 and later. Its early releases cannot declare a C function.
NEEDS = {"producer": ">=12.2", "numba-cuda": ">=0.28.2"}
case = Area("numba", needs=NEEDS)

_HELD = "; ".join(f"v{n} = values[{n}]" for n in range(40))
_SUMMED = " + ".join(f"v{n} * values[{39 - n}]" for n in range(40))
PYTHON = raw(
    "functions.py",
    f"""
from numba import cuda, int32

external = cuda.declare_device("bump", int32(int32), abi="c")

def bump(x):
    return 3 * x + 7

def entry(values, out):
    out[cuda.threadIdx.x] = external(values[cuda.threadIdx.x])

def count_bits(x):
    return x.bit_count()

def print_sign(x):
    print(x > 0)
    return x

def hungry(values, out):
    {_HELD}
    cuda.syncthreads()
    out[0] = {_SUMMED}
""",
    Kind.CUDA,
)


def function(kind: Kind, name: str = "bump", **keywords: object) -> StepInput:
    """A device function with the C ABI, exported as `bump`."""
    c_abi = {} if "abi" in keywords else {"abi_info": {"abi_name": "bump"}}
    extras = {"function": name, "signature": "int32(int32)", **c_abi, **keywords}
    recipe = Compiled("numba", (PYTHON,), kind, extras=extras)
    return StepInput(name=f"{name}{kind.suffix}", recipe=recipe)


def kernel(kind: Kind, name: str = "entry") -> StepInput:
    """A kernel of two int32 pointers. Its name is mangled."""
    signature = "void(CPointer(int32), CPointer(int32))"
    return function(kind, name, signature=signature, device=False, abi="numba")


for form in (Kind.PTX, Kind.LTOIR):
    inlined = (Omits if form == Kind.LTOIR else Defines)("bump")
    case(
        f"cuda-calls-python/{form}",
        WRAPPER,
        "A C++ kernel can call a Python function that has the C ABI.",
        link_as(form, KERNEL, function(form)).expect(*WORKS, inlined),
    )
    case(
        f"python-calls-cuda/{form}",
        WRAPPER,
        "A Python kernel can call a C++ function.",
        link_as(form, kernel(form), BUMP).expect(
            Defines("_ZN*entry*"),
            Resolved(),
            inlined,
            replace(BUMPS, kernel="_ZN9functions5entry*"),
        ),
    )

case(
    "python-ltoir-with-native-cuda",
    WRAPPER,
    "Python as LTO-IR can be called from a kernel that is already machine code.",
    lto(cubin(KERNEL), function(Kind.LTOIR)).expect(*WORKS, Defines("bump")),
)
HUNGRY = "_ZN9functions6hungry*"
case(
    "register-cap",
    WRAPPER,
    "A register cap at link time holds for a Python kernel.",
    link(kernel(Kind.PTX, "hungry")).expect(Uses("registers", ">", 32, kernel=HUNGRY)),
    link(kernel(Kind.PTX, "hungry"), max_registers=32).expect(
        Uses("registers", "<=", 32, kernel=HUNGRY),
        maps(range(40), [sum(n * (39 - n) for n in range(40))], kernel=HUNGRY, block=1),
    ),
)
for form in (Kind.PTX, Kind.LTOIR):
    case(
        f"debug/{form}",
        WRAPPER,
        "A Python function compiled for debugging links with C++.",
        link_as(form, KERNEL, function(form, debug=True, opt=False)).expect(*WORKS),
    )
case(
    "lineinfo/ltoir",
    WRAPPER,
    "A Python function compiled with line information links with C++ under LTO.",
    lto(ltoir(KERNEL), function(Kind.LTOIR, lineinfo=True), lineinfo=True).expect(
        HasSection(".debug_line"), *WORKS
    ),
)
case(
    "bit-count",
    WRAPPER,
    "An integer's bit_count survives LTO as a population count.",
    lto(ltoir(KERNEL), function(Kind.LTOIR, "count_bits")).expect(
        PtxHas(r"popc\.b"), maps([0, 1, 7, 0x5555], [0, 1, 3, 8])
    ),
)
case(
    "print-a-bool",
    WRAPPER,
    "Printing a bool works after LTO.",
    lto(ltoir(KERNEL), function(Kind.LTOIR, "print_sign")).expect(
        LeavesUndefined("vprintf"), maps([5], [5], prints="True"), maps([-5], [-5], prints="False")
    ),
)
