"""The binaries in a wheel or a folder, and what its packages require."""

import email.parser
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from conformance.binaries import archive, detect, limits, text
from conformance.binaries.errors import FormatError
from conformance.model.kinds import Kind

_ZIP_MAGIC = b"PK\x03\x04"
_HEAD_BYTES = 4096
_DEVICE_CODE = (Kind.PTX, Kind.CUBIN, Kind.LTOIR, Kind.FATBIN)
# bzip2 raises OSError. Encryption and unknown methods raise RuntimeError, and bad names ValueError.
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError,
)  # fmt: skip


class BundledFile(NamedTuple):
    name: str
    """The member's path, which leads through the wheel if it is in one."""
    kind: Kind
    read: Callable[[], bytes]


class Package(NamedTuple):
    name: str
    requires: tuple[str, ...]
    pythons: str = ""
    """The Python versions that the package suits, from `Requires-Python`."""
    root: str = ""
    """The wheel or folder that holds its files."""


class Bundle(NamedTuple):
    members: list[BundledFile]
    """Whatever looks like a binary or PTX. Sources are left out, and so are copies."""
    packages: list[Package]


def is_bundle(path: Path) -> bool:
    return path.is_dir() or (path.is_file() and _head(path).startswith(_ZIP_MAGIC))


def read(path: Path) -> Bundle:
    """A folder stands for the wheels in it too. Members are read only when they are asked for."""
    # Opening a wheel reads its whole list of members, so the last one stays open.
    opener = lru_cache(maxsize=1)(zipfile.ZipFile)
    if not path.is_dir():
        return _wheel(path, opener)
    found = Bundle([], [])
    seen: set[Path] = set()
    for file in _files(path):
        if file.resolve() in seen:
            continue
        seen.add(file.resolve())
        if file.suffix == ".whl":
            inner = _wheel(file, opener)
            found.members.extend(inner.members)
            found.packages.extend(inner.packages)
        elif _is_metadata(file.as_posix()):
            found.packages.append(_package(limits.read_file(file), file.parents[1]))
        elif kind := _kind(_head(file), file.name):
            found.members.append(
                BundledFile(file.as_posix(), kind, partial(archive.read_file, file))
            )
    return found


def _files(folder: Path) -> Iterator[Path]:
    """Hidden folders, such as `.git` and `.venv`, are not shipped. auditwheel's `.libs` is."""

    def refuse(error: OSError) -> None:
        raise FormatError(f"cannot read {error.filename}: {error.strerror}")

    for root, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if name == ".libs" or not name.startswith("."))
        yield from filter(Path.is_file, (Path(root, name) for name in sorted(names)))


def _wheel(path: Path, opener: Callable[[Path], zipfile.ZipFile]) -> Bundle:
    def whole(info: zipfile.ZipInfo) -> bytes:
        what = f"size of {info.filename} in bytes"
        limits.require_at_most(limits.MAX_FILE_BYTES, info.file_size, what)
        with _explaining_damage(path):
            return opener(path).read(info)

    found = Bundle([], [])
    # A wheel has no links, so it holds a library once for each of its names.
    seen: set[tuple[int, int]] = set()
    with _explaining_damage(path):
        for info in sorted(opener(path).infolist(), key=lambda info: info.filename):
            if _is_metadata(info.filename):
                found.packages.append(_package(whole(info), path))
            elif not info.is_dir() and (info.CRC, info.file_size) not in seen:
                with opener(path).open(info) as member:
                    kind = _kind(member.read(_HEAD_BYTES), info.filename)
                if kind:
                    seen.add((info.CRC, info.file_size))
                    name = f"{path.as_posix()}/{info.filename}"
                    found.members.append(BundledFile(name, kind, partial(whole, info)))
    return found


@contextmanager
def _explaining_damage(wheel: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise FormatError(f"{wheel} is not a whole wheel: {error}") from None


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_HEAD_BYTES)
    except OSError as error:
        raise FormatError(f"cannot read {path}: {error.strerror}") from None


def _kind(head: bytes, name: str) -> Kind | None:
    try:
        kind = detect.kind_of(head, name)
    except FormatError:
        # A file that is named like device code and is none must not go unnoticed.
        return next((kind for kind in _DEVICE_CODE if name.lower().endswith(kind.suffix)), None)
    is_text_source = kind.is_source and not head.startswith(text.BITCODE_MAGICS)
    return None if is_text_source else kind


def _is_metadata(name: str) -> bool:
    return name.endswith(".dist-info/METADATA")


def _package(metadata: bytes, root: Path) -> Package:
    fields = email.parser.HeaderParser().parsestr(metadata.decode(errors="replace"))
    requires = tuple(fields.get_all("Requires-Dist") or ())
    return Package(str(fields["Name"]), requires, fields["Requires-Python"] or "", root.as_posix())
