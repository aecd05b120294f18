"""Device symbols, the same for cubin and PTX."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

SymbolKind = Literal["kernel", "function", "variable"]
Binding = Literal["global", "weak", "local"]
Space = Literal["global", "constant", "shared"]

_BOOKKEEPING_PREFIXES = (
    "$",
    "__nv_reserved",
    "__UDT",  # the unified data and function tables
    "__UFT",
    "__cuda_sm",  # ptxas's own routines, such as slow-path division
    "__cuda_syscall",
    "__ocg_",
)
# Early CUDA 12 compilers copy the constants of namespace nv::target into every module.
_TARGET_CONSTANTS = "2nv6target"


class Symbol(NamedTuple):
    name: str
    kind: SymbolKind
    binding: Binding
    defined: bool
    size: int = 0
    space: Space | None = None


def is_bookkeeping(name: str) -> bool:
    """Whether the toolchain made this name up for its own use. No user's name has a dot."""
    if "_INTERNAL_" in name and _TARGET_CONSTANTS in name:
        return True
    return not name or "." in name or name.startswith(_BOOKKEEPING_PREFIXES)


def defined_names(symbols: Iterable[Symbol]) -> list[str]:
    return sorted({symbol.name for symbol in symbols if symbol.defined})


def undefined_names(symbols: Iterable[Symbol]) -> list[str]:
    """Names wanted from elsewhere. Dynamic shared memory is `extern`, but no module defines it."""
    return sorted({s.name for s in symbols if not s.defined and s.space != "shared"})


def kernel_names(symbols: Iterable[Symbol]) -> list[str]:
    return defined_names(symbol for symbol in symbols if symbol.kind == "kernel")
