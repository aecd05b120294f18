"""Find the same kernel in two builds, although libraries put their versions into names."""

import re
from collections.abc import Collection

from conformance.binaries.names import demangle, parts

HEADER_SCOPES = ("cuda::", "cub::", "thrust::", "nv::", "cooperative_groups::")


def lasting_name(symbol: str) -> str:
    """The name without a library's version tag, such as `_V_300103_SM_900`."""
    return re.sub(
        r"\b(?:_V|CUB|THRUST|_INTERNAL|_GLOBAL__N)_\w+::|\[abi:\w+\]", "", demangle(symbol)
    )


def counterparts(old: Collection[str], new: Collection[str]) -> dict[str, str]:
    """Maps each kernel of `new` that `old` has too to its name there."""
    earlier: dict[str, list[str]] = {}
    for kernel in old:
        earlier.setdefault(lasting_name(kernel), []).append(kernel)
    alike = {k: [k] if k in old else earlier.get(lasting_name(k), []) for k in sorted(new)}
    return {kernel: found[0] for kernel, found in alike.items() if len(found) == 1}


def is_a_header_s_own(kernel: str) -> bool:
    """Whether CUDA's headers bring it along, as they do an empty kernel that nothing launches."""
    return parts(kernel).scope.startswith(HEADER_SCOPES) and "EmptyKernel" in kernel
