"""Cuts that take most of a real input away in a few trials."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath

from conformance.binaries import archive, detect, fatbin, hostobject
from conformance.binaries.errors import FormatError
from conformance.model.case import Step
from conformance.model.errors import ConformanceError
from conformance.model.inputs import Archived, Blob, Compiled, Cut, Recipe, StepInput
from conformance.model.kinds import Kind
from conformance.triage.reduction.minimise import Keeps, T, fewest

# Below this, the input itself says more than a stand-in does.
_SMALL_BYTES = 4096
# Above this, each trial spends seconds in the compiler.
_HEAVY_HEADER_BYTES = 1 << 20
_MOST_TRIED_ALONE = 8
_KERNEL = re.compile(rb"(?:__global__[^;{}]{0,200}?void|\.entry)\s+(\w+)\s*\(")
_NAMES_HEADERS = ("-I", "--pre-include")


def bytes_in(recipe: Recipe) -> int:
    match recipe:
        case Blob():
            return len(recipe.data)
        case Compiled():
            headers = sum(map(len, recipe.files.values()))
            return headers + sum(bytes_in(source.recipe) for source in recipe.sources)
        case Archived():
            return sum(bytes_in(member.recipe) for member in recipe.members)
        case Cut():
            return bytes_in(recipe.whole)
    return 0


def counts_its_inputs(step: Step) -> bool:
    """Whether it has a call such as `add:2`, so that no input may come or go."""
    return any(":" in call for call in step.calls)


def emptied(item: StepInput, keeps: Keeps[StepInput]) -> StepInput:
    """Many faults are of the options, and show with an empty kernel in the input's place."""
    recipe = item.recipe
    if bytes_in(recipe) < _SMALL_BYTES:
        return item
    if isinstance(recipe, Compiled) and recipe.sources[0].kind == Kind.CUDA:
        flags = tuple(flag for flag in recipe.flags if not flag.startswith(_NAMES_HEADERS))
        sources = (_empty_kernels(recipe.sources[0]),)
        empty = replace(recipe, sources=sources, flags=flags, files={}, extras={})
    elif item.kind in (Kind.PTX, Kind.CUBIN, Kind.LTOIR):
        empty = Compiled("nvrtc", (_empty_kernels(item),), item.kind)
    else:
        return item
    candidate = replace(item, recipe=empty)
    return candidate if bytes_in(empty) < bytes_in(recipe) and keeps(candidate) else item


def _empty_kernels(like: StepInput) -> StepInput:
    """A source of empty kernels with the input's names, which an option or a check may hold."""
    names = _KERNEL.findall(like.recipe.data) if isinstance(like.recipe, Blob) else []
    lines = [
        b'extern "C" __global__ void %b() {}\n' % n for n in dict.fromkeys(names or [b"entry"])
    ]
    return StepInput(name=f"{PurePath(like.name).stem}.cu", recipe=Blob(b"".join(lines), Kind.CUDA))


def precompiled(
    item: StepInput, keeps: Keeps[StepInput], make: Callable[[Compiled], bytes]
) -> StepInput:
    """The compiler's output in the place of a source that needs a whole library of headers."""
    recipe = item.recipe
    if isinstance(recipe, Compiled) and sum(map(len, recipe.files.values())) > _HEAVY_HEADER_BYTES:
        with suppress(ConformanceError):
            data = make(recipe)
            output = Blob(data.rstrip(b"\0") if item.kind == Kind.PTX else data, item.kind)
            candidate = replace(item, name=_named(item.name, item.kind), recipe=output)
            if len(data) < bytes_in(recipe) and keeps(candidate):
                return candidate
    return item


def repacked(item: StepInput, keeps: Keeps[StepInput]) -> StepInput:
    """An archive with fewer members, or a fatbin with fewer entries."""

    def with_fewer(parts: Sequence[T], pack: Callable[[Sequence[T]], bytes]) -> StepInput:
        def holding(kept: Sequence[T]) -> StepInput:
            return replace(item, recipe=Blob(pack(kept), item.kind))

        if len(parts) < 2:
            return item
        for part in sorted(parts, key=lambda part: len(pack([part])))[:_MOST_TRIED_ALONE]:
            if keeps(alone := holding([part])):
                return alone
        kept = fewest(parts, lambda kept: keeps(holding(kept)), least=1)
        return holding(kept) if len(kept) < len(parts) else item

    with suppress(FormatError):  # a damaged container may be the point
        match item.recipe:
            case Blob(data, Kind.ARCHIVE):
                return with_fewer(archive.read(data).members, archive.write)
            case Blob(data, Kind.FATBIN):
                return with_fewer(fatbin.read(data).entries, fatbin.write)
    return item


def unpacked(step: Step, keeps: Keeps[Step]) -> Step:
    """Each container's contents as inputs of their own, which other passes can shrink."""
    if counts_its_inputs(step):
        return step
    for at in reversed(range(len(step.inputs))):
        if parts := _contents(step.inputs[at]):
            candidate = step.but(inputs=(*step.inputs[:at], *parts, *step.inputs[at + 1 :]))
            step = candidate if keeps(candidate) else step
    return step


def _contents(item: StepInput) -> list[StepInput]:
    parts: list[tuple[str, Blob]] = []
    with suppress(FormatError):
        match item.recipe:
            case Blob(data, Kind.ARCHIVE):
                members = archive.read(data).members
                parts = [(name, Blob(held, detect.kind_of(held, name))) for name, held in members]
            case Blob(data, Kind.OBJECT) if entries := hostobject.read(data).entries:
                parts = [(_named(item.name, Kind.FATBIN), Blob(fatbin.write(entries), Kind.FATBIN))]
            # A linker takes one image of a fatbin, so several cannot stand side by side.
            case Blob(data, Kind.FATBIN) if len(images := fatbin.read(data).entries) == 1:
                (image,) = images
                # Text can be shrunk, whatever it grows to when it is decompressed.
                if image.kind and (image.kind == Kind.PTX or image.size <= len(data)):
                    parts = [(_named(item.name, image.kind), Blob(image.payload, image.kind))]
    return [StepInput(name=name, recipe=blob) for name, blob in parts]


def _named(name: str, kind: Kind) -> str:
    return PurePath(name).stem + kind.suffix
