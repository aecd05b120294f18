"""The entries of `inputs`: where the bytes come from, and how they are handed over."""

import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any

from conformance.binaries import archive, detect, fixtures, limits
from conformance.headers import python_modules
from conformance.headers.disk import is_file
from conformance.headers.sources import home_of, inside, whole
from conformance.model import tables
from conformance.model.arch import NATIVE, parse_arch
from conformance.model.errors import UsageError
from conformance.model.inputs import (
    Archived,
    Blob,
    Compiled,
    Cut,
    Earlier,
    Fixture,
    StepInput,
    ToolkitFile,
)
from conformance.model.kinds import Kind
from conformance.model.tables import Table, boolean, each, fields, one_of, text
from conformance.suites import files

_BYTES_KEYS = ("kind", "raw", "compile")
_KEYS_BY_ORIGIN = {
    "file": _BYTES_KEYS,
    "text": _BYTES_KEYS,
    "hex": _BYTES_KEYS,
    "step": ("kind",),
    "archive": ("compile",),
    "fatbin": ("compile", "flags"),
    "toolkit": (),
    "fixture": (),
}
_DELIVERY_KEYS = ("name", "label", "by", "beyond", "lazy", "cut")
_KEYS = frozenset({*_KEYS_BY_ORIGIN, *_BYTES_KEYS, "flags", *_DELIVERY_KEYS})
_TOOLKIT_FILES = {"libcudadevrt.a": Kind.ARCHIVE, "libdevice.10.bc": Kind.NVVM_IR}
_NOT_A_PLAIN_PATH = re.compile(r"[*?[\\]")
_FATBIN_ENTRIES = (Kind.CUBIN, Kind.PTX, Kind.LTOIR)

read_kind = one_of("kind", list(Kind))
read_compile_kind = one_of("kind", files.COMPILES_TO)


def named_arch(value: Any) -> str:
    if (arch := parse_arch(value)) == NATIVE:
        raise UsageError("only a case's own 'arch' can be 'native'")
    return arch


_compile_fields = fields(
    **{"as": read_compile_kind},
    flags=each(text),
    include=each(text),
    headers=each(text),
    arch=lambda value: "" if value == "" else named_arch(value),
    settings=tables.settings,
    modules=lambda value: value,
)


def read_compile(value: Any) -> dict[str, Any]:
    return {"enabled": value} if isinstance(value, bool) else _compile_fields(value)


def _hex(value: Any) -> bytes:
    try:
        return bytes.fromhex(text(value))
    except ValueError:
        raise UsageError(f"expected pairs of hexadecimal digits, found {value!r:.60}") from None


def _bytes(value: Any) -> bytes:
    if isinstance(value, dict):
        return Table(value, ("hex",)).require("hex", _hex)
    return text(value).encode()


def _fraction(value: Any) -> float:
    if not 0 <= tables.number(value) < 1:
        raise UsageError(f"expected a fraction from 0 to below 1, found {value!r}")
    return float(value)


_DELIVERY = {
    "name": text,
    "label": one_of("label", [*Kind, "any", "none", "index"]),
    "by": one_of("way to pass an input", ("data", "file", "missing-file", "null")),
    "beyond": _bytes,
    "lazy": boolean,
}


@dataclass(frozen=True)
class CompileSetting:
    """What an input takes from the step or the container that it stands in."""

    compile: dict[str, Any]
    earlier_outputs: Sequence[Kind] | None = None
    """The kinds that earlier steps give. A container is packed before any, so it has None."""


class InputReader:
    """Reads each file once, however many cases name it, and lets them share its bytes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._contents: dict[str, bytes] = {}
        self._folders: dict[str, dict[str, bytes]] = {}
        self._made: dict[str, tuple[StepInput, ...]] = {}

    def read(self, value: Any, setting: CompileSetting) -> tuple[StepInput, ...]:
        groups = each(lambda entry: self._remembered(entry, setting))(value)
        return tuple(item for group in groups for item in group)

    def _remembered(self, entry: Any, setting: CompileSetting) -> tuple[StepInput, ...]:
        key = repr((entry, setting.compile, setting.earlier_outputs))
        if key not in self._made:
            self._made[key] = self._entry(entry, setting)
        return self._made[key]

    def _entry(self, entry: Any, setting: CompileSetting) -> tuple[StepInput, ...]:
        if not isinstance(entry, str | dict):
            raise UsageError(f"expected a path in quotes or a table, found {entry!r:.60}")
        given = Table({"file": entry} if isinstance(entry, str) else entry, _KEYS)
        origins = [key for key in given.values if key in _KEYS_BY_ORIGIN]
        if len(origins) != 1:
            raise UsageError(f"give exactly one of {', '.join(map(repr, _KEYS_BY_ORIGIN))}")
        (origin,) = origins
        for key in given.values.keys() - {origin, *_KEYS_BY_ORIGIN[origin], *_DELIVERY_KEYS}:
            raise UsageError(f"{key!r} does not go with {origin!r}")
        if "compile" in given.values:
            own = {"enabled": True} | given.require("compile", read_compile)
            setting = replace(setting, compile=setting.compile | own)
        if origin == "file":
            paths = self._paths(given.require("file", text))
            made = [self._from_file(path, given, setting) for path in paths]
        else:
            made = [self._other(origin, given, setting)]
        return tuple(_delivered(item, given) for item in made)

    def _paths(self, spelled: str) -> list[Path]:
        literal = self.folder / spelled
        if not _NOT_A_PLAIN_PATH.search(spelled) or is_file(literal):
            return [literal]
        portable = spelled.replace("\\", "/")
        if not glob.has_magic(portable) or "\0" in portable:
            return [self.folder / portable]
        names = glob.glob(portable, root_dir=self.folder, recursive=True)  # noqa: PTH207
        paths = [self.folder / name for name in sorted(names) if not (self.folder / name).is_dir()]
        if not paths:
            raise UsageError(f"no file matches {self.folder / portable}")
        return paths

    def _from_file(self, path: Path, given: Table, setting: CompileSetting) -> StepInput:
        if str(path) not in self._contents:
            self._contents[str(path)] = limits.read_file(path)
        data = self._contents[str(path)]
        if data.startswith(archive.THIN_MAGIC) and not given.get("raw", boolean, False):
            data = archive.read_file(path)
        return self._from_bytes(data, path, given, setting)

    def _other(self, origin: str, given: Table, setting: CompileSetting) -> StepInput:
        match origin:
            case "step":
                return _earlier(given, setting)
            case "toolkit":
                name = given.require("toolkit", one_of("toolkit file", _TOOLKIT_FILES))
                return StepInput(name=name, recipe=ToolkitFile(name, _TOOLKIT_FILES[name]))
            case "fixture":
                path = given.require("fixture", lambda value: fixtures.path(text(value)))
                kind = detect.kind_of(path.read_bytes(), path.name)
                return StepInput(name=path.name, recipe=Fixture(given.values["fixture"], kind))
            case "archive" | "fatbin":
                return self._container(origin, given, CompileSetting(setting.compile))
        data = given.require(origin, _hex if origin == "hex" else _bytes)
        # The name may become a file's in the compiler's folder, so it brings no folder of its own.
        name = PurePath(given.get("name", text, "")).name.strip(".") or "input"
        return self._from_bytes(data, self.folder / name, given, setting)

    def _container(self, origin: str, given: Table, inside: CompileSetting) -> StepInput:
        parts = given.require(origin, lambda value: self.read(value, inside))
        if origin == "archive":
            return StepInput(name="library.a", recipe=Archived(parts))
        if not parts or any(part.kind not in _FATBIN_ENTRIES for part in parts):
            raise UsageError("fatbin: give one or more entries, each a cubin, PTX or LTO-IR")
        recipe = Compiled("nvfatbin", parts, Kind.FATBIN, given.get("flags", each(text), ()))
        return StepInput(name=f"{PurePath(parts[0].name).stem}.fatbin", recipe=recipe)

    def _from_bytes(
        self, data: bytes, path: Path, given: Table, setting: CompileSetting
    ) -> StepInput:
        is_python = path.name.lower().endswith(".py")
        kind = given.get("kind", read_kind, None)
        kind = kind or (Kind.CUDA if is_python else detect.kind_of(data, str(path)))
        if not given.get("raw", boolean, False):
            data = tables.within(str(path), lambda raw: files.cleaned(raw, kind), data)
        source = StepInput(name=path.name, recipe=Blob(data, kind))
        how = setting.compile
        if not kind.is_source or not how["enabled"]:
            return source
        if is_python:
            recipe = replace(_by_numba(source, how), files=python_modules.beside(data, path.parent))
        else:
            flags = (*(f"-I{folder}" for folder in how.get("include", ())), *how.get("flags", ()))
            if "headers" in how:
                recipe = self._with_whole_folders(source, path, how, flags)
            else:
                recipe = files.compiled(source, how["as"], flags, home_of(path), self.folder)
        if "modules" in how and recipe.producer == "nvvm":
            as_they_are = CompileSetting({"as": how["as"], "enabled": False})
            modules = tables.within("modules", lambda v: self.read(v, as_they_are), how["modules"])
            recipe = replace(recipe, sources=(source, *modules))
        recipe = replace(recipe, arch=how.get("arch"), extras=how.get("settings", {}))
        return replace(source, recipe=recipe)

    def _with_whole_folders(
        self, source: StepInput, path: Path, how: dict[str, Any], flags: tuple[str, ...]
    ) -> Compiled:
        """The files lie as they do beside the suite, so no path changes and none is added."""
        if source.kind != Kind.CUDA or how["as"] not in _FATBIN_ENTRIES:
            raise UsageError(f"{source.name}: 'headers' is for what NVRTC compiles")
        name = inside(self.folder, path)
        copies: dict[str, bytes] = {}
        for folder in how["headers"]:
            if folder not in self._folders:
                self._folders[folder] = whole(self.folder, folder)
            copies |= self._folders[folder]
        copies.pop(name, None)
        placed = replace(source, name=name if copies else source.name)
        return Compiled(
            "nvrtc", (placed,), how["as"], flags, files=copies, header_folders=how["headers"]
        )


def _by_numba(source: StepInput, how: dict[str, Any]) -> Compiled:
    if how["as"] not in (Kind.PTX, Kind.LTOIR):
        raise UsageError(f"{source.name}: Python compiles to ptx or ltoir, not to {how['as']}")
    if not {"function", "signature"} <= how.get("settings", {}).keys():
        raise UsageError(f"{source.name}: give 'function' and 'signature' in compile.settings")
    return Compiled("numba", (source,), how["as"])


def _earlier(given: Table, setting: CompileSetting) -> StepInput:
    if setting.earlier_outputs is None or "cut" in given.values:
        raise UsageError("an earlier step's output cannot be cut or packed")
    index = given.require("step", tables.earlier_step(len(setting.earlier_outputs)))
    kind = given.get("kind", read_kind, setting.earlier_outputs[index])
    return StepInput(name=f"step{index + 1}{kind.suffix}", recipe=Earlier(index, kind))


def _delivered(item: StepInput, given: Table) -> StepInput:
    changes = {key: given.require(key, _DELIVERY[key]) for key in given.values if key in _DELIVERY}
    if "cut" in given.values:
        changes["recipe"] = Cut(item.recipe, given.require("cut", _fraction))
    return replace(item, **changes) if changes else item
