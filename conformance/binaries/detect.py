"""What a file is, judged by its content."""

import re

from conformance.binaries import archive, coff, elf, fatbin, hostobject, ltoir, text
from conformance.binaries.errors import FormatError
from conformance.model.host import WINDOWS
from conformance.model.kinds import Kind

_BY_MAGIC = {
    fatbin.MAGIC: Kind.FATBIN,
    ltoir.MAGIC: Kind.LTOIR,
    archive.MAGIC: Kind.ARCHIVE,
    archive.THIN_MAGIC: Kind.ARCHIVE,
}
_BINARY_BY_SUFFIX = {
    ".cubin": Kind.CUBIN,
    ".ltoir": Kind.LTOIR,
    ".fatbin": Kind.FATBIN,
    ".o": Kind.OBJECT,
    ".obj": Kind.OBJECT,
    ".a": Kind.ARCHIVE,
    ".lib": Kind.ARCHIVE,
    ".bc": Kind.NVVM_IR,
}
_TEXT_BY_SUFFIX = {".ptx": Kind.PTX, ".cu": Kind.CUDA, ".cuh": Kind.CUDA, ".ll": Kind.NVVM_IR}
_CUDA_OS_ABIS = (b"\x33", b"\x41")
_LLVM_TEXT = re.compile(
    r'^[ \t]*+(?:target (?:triple|datalayout) ?= ?"|!nvvmir\.version|define [^\n@]*+@)',
    re.MULTILINE,
)
_CUDA_TEXT = re.compile(
    r"\b__(?:global|device|constant|managed)__\b|^[ \t]*+#[ \t]*+include\b", re.M
)


def kind_of(data: bytes, name: str = "") -> Kind:
    """The kind of `data`. The extension of `name` decides only what the content leaves open."""
    suffix = name[name.rfind(".") :].lower()
    if data.startswith(elf.MAGIC):
        return _elf_kind(data, suffix)
    if WINDOWS and coff.is_object(data):
        return Kind.OBJECT
    if data.startswith(text.BITCODE_MAGICS):
        # Linkers take bare bitcode as LTO-IR too, so only the name tells what is meant.
        return Kind.LTOIR if suffix == ".ltoir" else Kind.NVVM_IR
    for magic, kind in _BY_MAGIC.items():
        if data.startswith(magic):
            return kind
    if found := _text_kind(data, suffix):
        return found
    raise FormatError(f"{name or 'the input'} {_why_unknown(data, suffix)}")


def holds_ltoir(data: bytes, kind: Kind) -> bool:
    """Whether any of the input is LTO-IR, for whichever architecture."""
    if kind is Kind.FATBIN:
        return fatbin.read(data).holds_ltoir
    if kind is Kind.OBJECT:
        return hostobject.read(data).holds_ltoir
    if kind is Kind.ARCHIVE:
        kinds = ((member, member_kind(member)) for member in archive.read(data).members)
        return any(inner and holds_ltoir(member.data, inner) for member, inner in kinds)
    return kind is Kind.LTOIR


def member_kind(member: archive.Member) -> Kind | None:
    """The kind of an archive member; None for sources, nested archives and unknown data."""
    try:
        kind = kind_of(member.data)
    except FormatError:
        return None
    return None if kind is Kind.ARCHIVE or kind.is_source else kind


def _elf_kind(data: bytes, suffix: str) -> Kind:
    machine = data[18:20]
    if len(machine) == 2:
        return Kind.CUBIN if int.from_bytes(machine, "little") == elf.EM_CUDA else Kind.OBJECT
    return Kind.CUBIN if data[7:8] in _CUDA_OS_ABIS or suffix == ".cubin" else Kind.OBJECT


def _text_kind(data: bytes, suffix: str) -> Kind | None:
    try:
        source = text.decode(data)
    except FormatError:
        return None
    if text.is_ptx(source):
        return Kind.PTX
    # Source can quote another language in a comment or string, so those do not count.
    code = text.COMMENT_OR_STRING.sub('""', source)
    if _LLVM_TEXT.search(code):
        return Kind.NVVM_IR
    if _CUDA_TEXT.search(code):
        return Kind.CUDA
    return _TEXT_BY_SUFFIX.get(suffix) if source.strip() else None


def _why_unknown(data: bytes, suffix: str) -> str:
    if not data.strip(b"\0 \t\r\n"):
        return "is empty"
    if data.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer; fetch the file with `git lfs pull`"
    if coff.is_object(data):
        return "is a Windows (COFF) object; linkers on Linux take only ELF objects"
    if claimed := _BINARY_BY_SUFFIX.get(suffix):
        return f"is named like {claimed} but does not start like it, nor like any other known kind"
    if suffix in _TEXT_BY_SUFFIX and b"\0" in data:
        return f"is named like text, but has a NUL at byte {data.index(0):,}; {text.WIDE_CURE}"
    return f"is of no known kind ({', '.join(Kind)}); it starts with {data[:16]!r}"
