"""Everything that the readers can tell about a file, in one shape for every kind."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from conformance.binaries import (
    archive,
    bitcode,
    cubin,
    detect,
    fatbin,
    host_imports,
    hostobject,
    limits,
    ltoir,
    ptx,
    releases,
    text,
)
from conformance.binaries.errors import FormatError
from conformance.binaries.resources import Resources
from conformance.model.kinds import Kind

_NVVM_IR_VERSION = re.compile(r"^!nvvmir\.version = !\{(!\d+)", re.MULTILINE)
BSD_NAMES = "has BSD's member names, so nvJitLink finds nothing in it; make it with GNU ar"
_STRIPPED = "defines nothing: without -rdc, a compiler drops the functions that no kernel calls"
_FINAL = "holds a final cubin: made to be loaded, not linked"
_GARBLED = "nvJitLink 12.0 takes it, but garbles its machine code"
_TOO_NEW = f"is from a release after CUDA {releases.NEWEST_KNOWN}; its linker may be later still"


@dataclass(frozen=True)
class Description:
    """A file, an archive member or a fatbin entry. None stands for "cannot be told"."""

    name: str
    kind: Kind | None
    size: int
    architectures: tuple[str, ...] = ()
    toolkit: str | None = None
    """The release that made it; of a container, the newest that its entries name."""
    possible_toolkits: tuple[str, ...] = ()
    """The releases that may have made an entry, oldest first, where `toolkit` is not known."""
    ptx_version: str | None = None
    ir_version: str | None = None
    written_by: str | None = None
    """The LLVM that wrote a bitcode file, such as "LLVM7.0.1"."""
    triple: str | None = None
    holds_ltoir: bool = False
    relocatable: bool | None = None
    oldest_linker: str | None = None
    """The oldest nvJitLink that should take all of it."""
    calls_linker: str | None = None
    """The oldest nvJitLink that its host code can be loaded with."""
    compression: str | None = None
    kernels: tuple[str, ...] = ()
    defined: tuple[str, ...] = ()
    undefined: tuple[str, ...] = ()
    resources: Mapping[str, Resources] = field(default_factory=dict)
    """What each kernel of a cubin uses."""
    notes: tuple[str, ...] = ()
    entries: tuple["Description", ...] = ()


def describe(data: bytes, name: str = "") -> Description:
    kind = detect.kind_of(data, name)
    try:
        found = _Describer().file(data, name, kind)
    except FormatError as error:
        raise FormatError(f"{name or 'the input'}: {error}") from None
    # PTX does not record -rdc. Inside a container, a module of host code alone is empty too.
    if kind is Kind.PTX and found.toolkit and not (found.defined or found.undefined):
        return replace(found, relocatable=False, oldest_linker=None, notes=(_STRIPPED,))
    return found


class _Describer:
    """Walks one file, counting what it decompresses on the way."""

    def __init__(self) -> None:
        self._unpacked = 0

    def file(self, data: bytes, name: str, kind: Kind | None) -> Description:
        bare = Description(name, kind, len(data))
        match kind:
            case Kind.CUBIN:
                return _cubin(bare, data)
            case Kind.PTX:
                return _ptx(bare, data)
            case Kind.LTOIR:
                return _ltoir(bare, data)
            case Kind.NVVM_IR if data.startswith(text.BITCODE_MAGICS):
                return _bitcode(bare, data)
            case Kind.NVVM_IR:
                return replace(bare, ir_version=_nvvm_ir_version(data))
            case Kind.FATBIN:
                return self._fatbin(bare, data)
            case Kind.OBJECT:
                return self._host_object(bare, data)
            case Kind.ARCHIVE:
                return self._archive(bare, data)
        return bare

    def _fatbin(self, bare: Description, data: bytes) -> Description:
        found = _container(bare, self._entries(fatbin.read(data).entries))
        packed = any(entry.kind is Kind.CUBIN and entry.compression for entry in found.entries)
        return _needing_unpacking(found, _GARBLED) if packed else found

    def _archive(self, bare: Description, data: bytes) -> Description:
        read = archive.read(data)
        found = _container(bare, [self._member(member) for member in read.members])
        if read.bsd_names and found.relocatable:
            return replace(found, relocatable=False, oldest_linker=None, notes=(BSD_NAMES,))
        notes = tuple(note for note in found.notes if note != _GARBLED)
        return _needing_unpacking(replace(found, notes=notes), "nvJitLink 12.0 aborts on archives")

    def _member(self, member: archive.Member) -> Description:
        try:
            return self.file(member.data, member.name, detect.member_kind(member))
        except FormatError as error:
            raise FormatError(f"member {member.name}: {error}") from None

    def _host_object(self, bare: Description, data: bytes) -> Description:
        bare = replace(bare, calls_linker=host_imports.linker_needed(data))
        carried = [
            self.file(contents, f"at byte {offset:,}", Kind.FATBIN)
            for offset, contents in hostobject.carried_ltoir(data)
        ]
        if carried and hostobject.is_loadable(data):
            found = _container(bare, carried)
            return replace(
                found, notes=(*found.notes, "keeps its LTO-IR as data, to link it itself")
            )
        host = hostobject.read(data)
        found = _container(bare, self._entries(host.entries))
        if host.entries and not host.relocatable:
            note = "compiled without -rdc, so linkers ignore its device code"
            of_code = (one for one in found.notes if one != _FINAL)
            return replace(found, relocatable=False, oldest_linker=None, notes=(note, *of_code))
        has_machine_code = any(entry.kind is Kind.CUBIN for entry in found.entries)
        return _needing_unpacking(found, _GARBLED) if has_machine_code else found

    def _entries(self, entries: Sequence[fatbin.Entry]) -> list[Description]:
        self._unpacked += sum(entry.size for entry in entries)
        limit = limits.MAX_TOTAL_DECOMPRESSED_BYTES
        limits.require_at_most(limit, self._unpacked, "bytes in all fatbin entries")
        return [self._entry(entry) for entry in entries]

    def _entry(self, entry: fatbin.Entry) -> Description:
        if entry.kind and not entry.opaque:
            found = self.file(entry.payload, entry.identifier, entry.kind)
        else:
            found = _from_entry_header(entry)
        return replace(found, architectures=(entry.arch,), compression=entry.compression)


def _needing_unpacking(found: Description, why: str) -> Description:
    if found.oldest_linker != releases.OLDEST_LINKER:
        return found
    floor = releases.OLDEST_LINKER_TO_UNPACK
    return replace(found, oldest_linker=floor, notes=(*found.notes, why))


def _with_floor(found: Description, oldest_linker: str | None) -> Description:
    too_new = (_TOO_NEW,) if oldest_linker == releases.PAST_THE_KNOWN else ()
    return replace(found, oldest_linker=oldest_linker, notes=(*found.notes, *too_new))


def _cubin(bare: Description, data: bytes) -> Description:
    module = cubin.read(data)
    relocatable = module.type == "rel"
    return replace(
        _with_symbols(bare, module),
        architectures=(module.arch,),
        toolkit=module.toolkit,
        relocatable=relocatable,
        resources=module.resources,
        oldest_linker=releases.oldest_linker_for_binary(module.toolkit) if relocatable else None,
        notes=() if relocatable else (_FINAL,),
    )


def _ptx(bare: Description, data: bytes) -> Description:
    module = ptx.read(data)
    found = replace(
        _with_symbols(bare, module),
        architectures=(module.target,),
        toolkit=module.toolkit,
        ptx_version=module.version,
        relocatable=True,
    )
    return _with_floor(found, releases.oldest_linker_for_ptx(module.version))


def _bitcode(bare: Description, data: bytes) -> Description:
    module = bitcode.read(data)
    return replace(
        _with_symbols(bare, module),
        architectures=tuple(sorted(module.architectures, key=arch_order)),
        written_by=module.producer,
        triple=module.triple,
    )


def _with_symbols(
    bare: Description, module: cubin.Cubin | ptx.Ptx | bitcode.Bitcode
) -> Description:
    return replace(
        bare,
        kernels=tuple(module.kernels),
        defined=tuple(module.defined),
        undefined=tuple(module.undefined),
    )


def _as_ltoir(bare: Description, toolkit: str | None) -> Description:
    note = "symbols in LTO-IR cannot be listed"
    return replace(bare, toolkit=toolkit, holds_ltoir=True, relocatable=True, notes=(note,))


def _ltoir(bare: Description, data: bytes) -> Description:
    if data.startswith(text.BITCODE_MAGICS):
        return replace(_bitcode(bare, data), holds_ltoir=True, relocatable=True)
    module = ltoir.read(data)
    found = replace(
        _as_ltoir(bare, module.toolkit),
        architectures=(module.arch,) if module.arch else (),
        ir_version=module.ir_version,
    )
    return _with_floor(found, module.oldest_linker)


def _from_entry_header(entry: fatbin.Entry) -> Description:
    bare = Description(entry.identifier, entry.kind, entry.size)
    if entry.kind is not Kind.LTOIR:
        return bare
    writers = releases.writing_ltoir(entry.version)
    # Releases that are not known here may go on writing the newest container.
    open_ended = releases.NEWEST_KNOWN in writers
    if len(writers) <= 1 and not open_ended:
        found = _as_ltoir(bare, next(iter(writers), None))
        return _with_floor(found, releases.oldest_linker_for_ltoir(entry.version))
    found = _as_ltoir(bare, None)
    named = ", ".join(writers) + (" or later" if open_ended else "")
    note = f"its LTO-IR is from one of CUDA {named}; the file does not say which"
    return replace(found, possible_toolkits=tuple(writers), notes=(*found.notes, note))


def _nvvm_ir_version(data: bytes) -> str | None:
    source = text.decode(data)
    node = _NVVM_IR_VERSION.search(source)
    stated = node and re.search(rf"^{node[1]} = !\{{i32 (\d+), i32 (\d+)", source, re.MULTILINE)
    return f"{stated[1]}.{stated[2]}" if stated else None


def _container(bare: Description, entries: Sequence[Description]) -> Description:
    called = [entry.calls_linker for entry in (bare, *entries) if entry.calls_linker]
    bare = replace(bare, calls_linker=releases.newest(called))
    with_code = [entry for entry in entries if entry.relocatable is not None]
    if not with_code:
        return replace(bare, entries=tuple(entries), notes=("holds no device code to link",))
    linkable = [entry for entry in with_code if entry.relocatable]
    floors = [entry.oldest_linker for entry in linkable]
    defined = {name for entry in entries for name in entry.defined}
    architectures = {arch for entry in entries for arch in entry.architectures}
    return replace(
        bare,
        architectures=tuple(sorted(architectures, key=arch_order)),
        toolkit=releases.newest(e.toolkit for e in entries if e.toolkit),
        ptx_version=releases.newest(e.ptx_version for e in entries if e.ptx_version),
        ir_version=releases.newest(e.ir_version for e in entries if e.ir_version),
        holds_ltoir=any(entry.holds_ltoir for entry in entries),
        relocatable=bool(linkable),
        oldest_linker=releases.newest(filter(None, floors)) if all(floors) else None,
        kernels=tuple(sorted({name for entry in entries for name in entry.kernels})),
        defined=tuple(sorted(defined)),
        undefined=tuple(sorted({name for e in entries for name in e.undefined} - defined)),
        notes=tuple(dict.fromkeys(note for entry in with_code for note in entry.notes)),
        entries=tuple(entries),
    )


def arch_order(arch: str) -> tuple[int, str]:
    return int(re.sub(r"\D", "", arch)), arch
