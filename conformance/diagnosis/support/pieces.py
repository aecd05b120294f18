"""What in files, folders and wheels meets a linker, and the links that try it."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from conformance.binaries import archive, bundles, detect, host_imports, hostobject
from conformance.binaries.describe import BSD_NAMES, Description, arch_order, describe
from conformance.engine.advice.link import modules, serves
from conformance.model.arch import DEFAULT_ARCH, real, split_arch
from conformance.model.errors import UsageError
from conformance.model.inputs import Blob, StepInput
from conformance.model.kinds import Kind
from conformance.suites import files

_OLDEST_ARCH = 50
"""The oldest architecture of CUDA 12. PTX for an older one still serves the later ones."""
_OLDEST_ARCH_OF_13 = 75
_MAJOR = re.compile(r"(?<![a-z])cu(?:da)?[-_]?(1[1-9])", re.IGNORECASE)
_NO_CODE = b".version 7.0\n.target sm_50\n.address_size 64\n"
KEEPER = StepInput(name="caller.ptx", recipe=Blob(_NO_CODE, Kind.PTX))
"""An input that makes LTO keep and assemble the functions that no kernel calls."""


class Piece(NamedTuple):
    name: str
    input: StepInput
    description: Description | None
    """What `inspect` says of it. A source has no description."""

    @property
    def defined(self) -> tuple[str, ...]:
        return self.description.defined if self.description else ()

    @property
    def lists_symbols(self) -> bool:
        return bool(self.description and (self.defined or not self.description.holds_ltoir))


class Way(NamedTuple):
    """One link of a piece."""

    piece: Piece
    arch: str
    lto: bool

    @property
    def makes_machine_code(self) -> bool:
        """Whether the linker assembles this piece, and does not only copy its cubins."""
        described = self.piece.description
        return (
            self.lto
            or not described
            or not all(
                any(entry.kind == Kind.CUBIN and serves(entry, self.arch) for entry in entries)
                for entries in modules(described)
            )
        )


@dataclass
class Shipment:
    pieces: list[Piece] = field(default_factory=list)
    callers: dict[str, str] = field(default_factory=dict)
    """Host binaries by name, with the release of nvJitLink that each was built against."""
    with_own_linker: list[str] = field(default_factory=list)
    packages: list[bundles.Package] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """Names of files, by the reason."""
    places: dict[str, list[str]] = field(default_factory=dict)
    """The paths of all copies of a piece or a caller, by its name."""

    def names_in(self, package: bundles.Package) -> set[str]:
        return {
            name
            for name, places in self.places.items()
            if any(PurePosixPath(place).is_relative_to(package.root) for place in places)
        }

    def majors_named(self, name: str) -> set[int]:
        """The CUDA majors that its paths say it is for, as `lib/cu12/a.ltoir` does."""
        named = [_MAJOR.findall(place) for place in self.places[name]]
        return {int(found[-1]) for found in named} if all(named) else set()

    def companions(self, way: Way, symbols: Sequence[str]) -> list[Way]:
        """Other pieces that define these symbols, or else those that may."""
        majors = self.majors_named(way.piece.name)
        others = [
            Way(piece, way.arch, lto=way.lto if way.lto in modes else modes[0])
            for piece in self.pieces
            if piece.name != way.piece.name
            and not (majors and self.majors_named(piece.name) - majors)
            and (modes := list(_modes(piece, way.arch, way.lto)))
        ]
        found: dict[str, Way] = {}
        for symbol in symbols:
            defining = [one for one in others if symbol in one.piece.defined][:1]
            unlisted = [one for one in others if not one.piece.lists_symbols]
            found |= {one.piece.name: one for one in defining or unlisted}
        return list(found.values())

    def ways(self, archs: Sequence[str], lto: bool) -> list[Way]:
        """The ways to link each piece: for `archs`, or else for what it was built for.

        A later architecture would make the linker assemble all PTX, which can take minutes a link.
        """
        found = []
        for piece in self.pieces:
            own = _built_for(piece)
            # Code for architectures that later linkers drop must still meet those linkers.
            lasts = any(split_arch(arch)[0] >= _OLDEST_ARCH_OF_13 for arch in own)
            usual = [] if lasts else [DEFAULT_ARCH]
            for arch in archs or dict.fromkeys([*own, *usual]):
                found += [Way(piece, arch, one) for one in _modes(piece, arch, lto)]
        return sorted(found, key=lambda way: arch_order(way.arch))


def gather(
    paths: Sequence[Path],
    compile_to: Kind,
    compile_flags: Sequence[str],
    name_expressions: Sequence[str],
) -> Shipment:
    """Sources count only where they are named themselves: those in a wheel need its headers."""
    library = Shipment()
    places_by_digest: dict[bytes, list[str]] = {}

    def add(name: str, place: str, data: bytes, is_shipped: bool = False) -> None:
        places = places_by_digest.setdefault(hashlib.sha256(data).digest(), [])
        places.append(place)
        if len(places) == 1:
            _add_binary(library, name, places, data, is_shipped)

    for path in dict.fromkeys(paths):
        if bundles.is_bundle(path):
            bundle = bundles.read(path)
            library.packages += bundle.packages
            for member in bundle.members:
                # With one wheel or folder, its own name would only be in the way.
                name = member.name.removeprefix(f"{path.as_posix()}/" if len(paths) == 1 else "")
                if member.kind.is_source:
                    _leave_out(library, name, "LLVM bitcode, for a compiler and not for a linker")
                else:
                    add(name, member.name, member.read(), is_shipped=True)
        elif detect.kind_of(data := archive.read_file(path), str(path)).is_source:
            source = files.from_path(path, compile_to, compile_flags)
            library.pieces.append(Piece(path.as_posix(), source, None))
            library.places[path.as_posix()] = [path.as_posix()]
        else:
            add(path.as_posix(), path.as_posix(), data)
    named = files.with_name_expressions([one.input for one in library.pieces], name_expressions)
    library.pieces = [one._replace(input=it) for one, it in zip(library.pieces, named, strict=True)]
    return library


def _add_binary(
    library: Shipment, name: str, places: list[str], data: bytes, is_shipped: bool = True
) -> None:
    library.places[name] = places
    kind = detect.kind_of(data, name)
    if kind == Kind.OBJECT and hostobject.is_loadable(data):
        # Whatever else such a file holds goes to the driver, and unpacking it would take long.
        if needed := host_imports.linker_needed(data):
            library.callers[name] = needed
        if host_imports.has_linker_built_in(data):
            library.with_own_linker.append(name)
        for offset, fatbin in hostobject.carried_ltoir(data):
            _add_binary(library, f"{name} at byte {offset:,}", places, fatbin)
        return
    found = describe(data, name)
    if found.calls_linker:
        library.callers[name] = found.calls_linker
    if BSD_NAMES in found.notes:
        raise UsageError(f"{name} {BSD_NAMES}")
    if found.relocatable:
        item = files.from_memory(data, name.rpartition("/")[2], Kind.PTX, kind=kind)
        if is_shipped:  # users' linkers get these very bytes, so no text is cleaned for them
            item = replace(item, recipe=Blob(data, kind))
        library.pieces.append(Piece(name, item, found))
    elif found.relocatable is False:
        _leave_out(library, name, "not relocatable, so no linker takes it")


def _leave_out(library: Shipment, name: str, why: str) -> None:
    library.left_out.setdefault(why, []).append(name)


def _built_for(piece: Piece) -> list[str]:
    stated = map(real, piece.description.architectures if piece.description else ())
    return [arch for arch in stated if split_arch(arch)[0] >= _OLDEST_ARCH]


def _modes(piece: Piece, arch: str, lto: bool) -> Iterator[bool]:
    """Whether to link with LTO, for each way in which every module has code for `arch`."""
    if piece.description is None:
        yield lto
        return
    images = [[e for e in entries if serves(e, arch)] for entries in modules(piece.description)]
    if all(images) and any(entry.holds_ltoir for entries in images for entry in entries):
        yield True
    if all(any(not entry.holds_ltoir for entry in entries) for entries in images):
        yield False
