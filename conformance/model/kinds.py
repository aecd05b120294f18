"""What a file can be."""

from enum import StrEnum


class Kind(StrEnum):
    """The format of an input or output."""

    PTX = "ptx"
    CUBIN = "cubin"
    LTOIR = "ltoir"
    FATBIN = "fatbin"
    OBJECT = "object"
    ARCHIVE = "archive"
    CUDA = "cuda"
    NVVM_IR = "nvvm-ir"
    """LLVM text or bitcode for libNVVM."""

    @property
    def is_source(self) -> bool:
        return self in (Kind.CUDA, Kind.NVVM_IR)

    @property
    def suffix(self) -> str:
        return _SUFFIXES.get(self, f".{self}")


_SUFFIXES = {Kind.OBJECT: ".o", Kind.ARCHIVE: ".a", Kind.CUDA: ".cu", Kind.NVVM_IR: ".ll"}

LINKABLE = frozenset(kind for kind in Kind if not kind.is_source)
