"""Device symbols, the same for cubin and PTX."""

from functools import cached_property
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


class HasSymbols:
    """A module of any format, by the names in it."""

    symbols: list[Symbol]

    @cached_property
    def defined(self) -> list[str]:
        return sorted({one.name for one in self.symbols if one.defined})

    @cached_property
    def undefined(self) -> list[str]:
        """Names wanted from elsewhere, also those that the driver supplies, such as `vprintf`."""
        # Dynamic shared memory is `extern`, but no module defines it.
        return sorted(
            {one.name for one in self.symbols if not one.defined and one.space != "shared"}
        )

    @cached_property
    def kernels(self) -> list[str]:
        return sorted({one.name for one in self.symbols if one.defined and one.kind == "kernel"})
