"""What a program can be made of.

Each program draws its own subset, and each probe a subset of that: a fault that one feature
hides, or that needs a few to meet, then still has programs to show in.
"""

FEATURES = {
    "narrow": "8-bit and 16-bit integers",
    "wide": "64-bit integers",
    "int128": "128-bit integers",
    "floats": "float and double, in exactly rounded operations",
    "uniform": "values that are the same in all threads",
    "short": "many expressions of two or three operations, which most faults of arithmetic take",
    "tangles": "a few variables that are overwritten again and again, in branches and loops",
    "restrict": "buffers that are declared not to overlap",
    "bitwise": "and, or, xor and not",
    "shifts": "shifts",
    "division": "quotients and remainders",
    "extremes": "min, max and abs",
    "logic": "comparisons and selects",
    "idioms": "what optimisers recognise: clamps, rotates, carries, fields, saturation",
    "bit-intrinsics": "bit counts, byte permutes and funnel shifts",
    "product-intrinsics": "high and 24-bit products, halving adds",
    "simd": "intrinsics on bytes and half words",
    "dpx": "the dynamic programming intrinsics",
    "ptx": "inline PTX instructions",
    "video": "the video instructions of PTX",
    "carries": "chains of PTX instructions with a carry",
    "pairs": "PTX instructions on two half words, from sm_90",
    "halves": "half-precision arithmetic, plain and packed",
    "bfloat16": "bfloat16 arithmetic, from sm_80",
    "saturation": "saturating instructions on floats",
    "rounding": "floats that are rounded up, down or towards zero, or flushed to zero",
    "unions": "the bytes and half words of a word, through unions and pointers",
    "unpacking": "words that are put together from narrow loads, and taken apart",
    "lookups": "table look-ups with clamped indices",
    "reductions": "the least or greatest by a key, with ties",
    "branches": "if and else, and early returns",
    "loops": "loops, with break, continue and unrolling",
    "switches": "dense and sparse switches",
    "arrays": "arrays, with indexes that are computed",
    "memcpy": "copies of bytes between arrays",
    "structs": "nested structs as variables, arguments and results",
    "packed": "packed structs",
    "aligned": "over-aligned structs",
    "bit-fields": "bit-fields",
    "pointers": "pointers into every memory space",
    "modules": "more modules than the kernel's own",
    "calls": "calls between modules",
    "recursion": "direct and mutual recursion",
    "tables": "tables of function pointers",
    "virtuals": "virtual calls",
    "linkage": "static, inline, template and weak definitions",
    "variables": "device, constant, shared and managed variables",
    "addresses": "initialisers that hold addresses",
    "warp": "shuffles and votes",
    "block": "barriers, shared memory and atomics",
    "blocks": "more blocks than one",
}
NOT_FLAT = {"int128", "simd", "dpx", "structs", "pointers", "tables", "virtuals", "linkage"}
NOT_FLAT |= {"addresses", "block"}
"""The features that are written as CUDA C++ only."""
FIRST_ARCH = {"pairs": 90, "bfloat16": 80}
