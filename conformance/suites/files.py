"""Users' files as inputs: the kind from the content, text cleaned, sources to be compiled."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from conformance.binaries import archive, detect, text
from conformance.binaries.errors import FormatError
from conformance.headers.flags import nearby_folders
from conformance.headers.sources import gather, home_of
from conformance.model.errors import UsageError, unknown
from conformance.model.inputs import Blob, Compiled, StepInput, ToolkitFile
from conformance.model.kinds import Kind
from conformance.model.options import Options

COMPILES_TO = (Kind.PTX, Kind.CUBIN, Kind.LTOIR, Kind.OBJECT, Kind.ARCHIVE, Kind.FATBIN)
LIBDEVICE = StepInput(
    name="libdevice.10.bc", recipe=ToolkitFile("libdevice.10.bc", Kind.NVVM_IR), lazy=True
)


def kind_named(name: str, choices: Sequence[Kind], what: str) -> Kind:
    spelled = name.strip().lower().replace("lto-ir", "ltoir")
    if spelled not in choices:
        raise unknown(what, name, map(str, choices))
    return Kind(spelled)


def default_compile_kind(options: Options) -> Kind:
    return Kind.LTOIR if options.effective.lto else Kind.PTX


def from_path(path: Path, compile_to: Kind, compile_flags: Sequence[str] = ()) -> StepInput:
    """Folders in `compile_flags` are taken from the current folder."""
    data = archive.read_file(path)
    kind = detect.kind_of(data, str(path))
    return from_memory(data, path.name, compile_to, compile_flags, kind, home_of(path))


def from_memory(
    data: bytes,
    name: str,
    compile_to: Kind,
    compile_flags: Sequence[str] = (),
    kind: Kind | None = None,
    folder: Path | None = None,
) -> StepInput:
    """`folder` is where a source finds the headers beside it."""
    kind = kind or detect.kind_of(data, name)
    try:
        item = StepInput(name=name, recipe=Blob(cleaned(data, kind), kind))
    except FormatError as error:
        raise FormatError(f"{name}: {error}") from None
    if not kind.is_source:
        return item
    return StepInput(name=name, recipe=compiled(item, compile_to, compile_flags, folder))


def with_name_expressions(
    inputs: Sequence[StepInput], expressions: Sequence[str]
) -> list[StepInput]:
    """Give each expression to the sources for NVRTC that declare it, or else that mention it."""
    given = list(inputs)
    for expression in expressions:
        name = re.escape(re.split("[<(]", expression)[0].rpartition("::")[2].strip("& "))
        declared = rf"__(?:global|device|constant|managed)__[^;{{}}]{{0,400}}?\b{name}\s*[(\[=;]"
        takers = _holding(declared, inputs) or _holding(rf"\b{name}\b", inputs)
        if not takers:
            raise UsageError(f"no source for NVRTC has the name expression {expression!r}")
        for at in takers:
            recipe: Any = given[at].recipe
            named = (*recipe.extras.get("name_expressions", ()), expression)
            given[at] = replace(
                given[at], recipe=replace(recipe, extras={"name_expressions": named})
            )
    return given


def _holding(pattern: str, inputs: Sequence[StepInput]) -> list[int]:
    def holds(source: bytes) -> bool:
        return bool(re.search(pattern, text.COMMENT_OR_STRING.sub(" ", source.decode("latin-1"))))

    return [at for at, item in enumerate(inputs) if any(map(holds, _cuda_texts(item)))]


def _cuda_texts(item: StepInput) -> list[bytes]:
    if not isinstance(item.recipe, Compiled) or item.recipe.producer != "nvrtc":
        return []
    sources = (one.recipe.data for one in item.recipe.sources if isinstance(one.recipe, Blob))
    return [*sources, *item.recipe.files.values()]


def cleaned(data: bytes, kind: Kind) -> bytes:
    archive.require_whole(data)
    return text.clean(data) if kind == Kind.PTX or kind.is_source else data


def compiled(
    source: StepInput, kind: Kind, flags: Sequence[str], folder: Path | None, base: Path = Path()
) -> Compiled:
    """The recipe that compiles `source` to `kind`. Paths in `flags` start from `base`."""
    assert isinstance(source.recipe, Blob)
    if source.kind == Kind.NVVM_IR:
        return _from_nvvm_ir(source.recipe.data, source.name, kind, flags)
    by_nvrtc = kind in (Kind.PTX, Kind.CUBIN, Kind.LTOIR)
    flags = flags if by_nvrtc else [*flags, *nearby_folders()]
    found = gather(source.recipe.data, folder, flags, base)
    placed = replace(source, name=os.path.normpath(found.source_folder / source.name))
    return Compiled(
        "nvrtc" if by_nvrtc else "nvcc", (placed,), kind, found.flags, files=found.files
    )


def _from_nvvm_ir(module: bytes, name: str, kind: Kind, flags: Sequence[str]) -> Compiled:
    if kind not in (Kind.PTX, Kind.LTOIR):
        raise UsageError(f"{name}: NVVM IR compiles to ptx or ltoir, not to {kind}")
    # Names cannot be searched for in bitcode, and a lazy module that is not needed is harmless.
    needs_libdevice = b"@__nv_" in module or module.startswith(text.BITCODE_MAGICS)
    source = StepInput(name=name, recipe=Blob(module, Kind.NVVM_IR))
    return Compiled("nvvm", (source, LIBDEVICE) if needs_libdevice else (source,), kind, (*flags,))
