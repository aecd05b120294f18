"""Inputs as a case describes them: recipes, which become bytes once a producer is chosen."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

from conformance.model.kinds import Kind

Producer = Literal["nvrtc", "nvvm", "numba", "nvcc", "nvfatbin"]
Label = Kind | Literal["any", "none", "index"]
"""The input type that the linker is told: a kind, or one of nvJitLink's other three."""


@dataclass(frozen=True)
class Blob:
    """Bytes that reach the linker exactly as they are."""

    data: bytes = field(repr=False)
    kind: Kind


@dataclass(frozen=True)
class Compiled:
    """What a producer makes of `sources`."""

    producer: Producer
    sources: tuple["StepInput", ...]
    kind: Kind
    flags: tuple[str, ...] = ()
    arch: str | None = None
    """The cell's architecture unless given."""
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    """Headers by relative path, laid out in the folder where the producer runs."""
    extras: Mapping[str, object] = field(default_factory=dict)
    """Settings of this producer alone, such as numba's `signature`."""
    header_folders: tuple[str, ...] | None = None
    """The folders that `files` copy whole, if they were not found by following `#include`."""


@dataclass(frozen=True)
class Archived:
    members: tuple["StepInput", ...]
    kind: ClassVar[Kind] = Kind.ARCHIVE


@dataclass(frozen=True)
class Fixture:
    """A file under `fixtures/`."""

    path: str
    kind: Kind


@dataclass(frozen=True)
class ToolkitFile:
    """A file that the producer's toolkit ships, such as `libcudadevrt.a`."""

    name: str
    kind: Kind


@dataclass(frozen=True)
class Earlier:
    """The output of an earlier step, counted from 0."""

    step: int
    kind: Kind


@dataclass(frozen=True)
class Cut:
    """The first `fraction` of another recipe's bytes."""

    whole: "Recipe"
    fraction: float

    @property
    def kind(self) -> Kind:
        return self.whole.kind


Recipe = Blob | Compiled | Archived | Fixture | ToolkitFile | Earlier | Cut


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """How an input is handed over."""

    name: str
    label: Label | None = None
    """The true kind unless given."""
    by: Literal["data", "file", "missing-file", "null"] = "data"
    beyond: bytes | None = None
    """What lies in memory right after the stated size; a NUL unless given."""
    lazy: bool = False
    """libNVVM only: load just the symbols that other modules need."""


@dataclass(frozen=True, kw_only=True)
class StepInput(Delivery):
    recipe: Recipe

    @property
    def kind(self) -> Kind:
        return self.recipe.kind

    @property
    def parts(self) -> Sequence["StepInput"]:
        """The inputs that this one is made of."""
        match self.recipe:
            case Archived(parts) | Compiled(sources=parts):
                return parts
            case Cut(whole):
                return [replace(self, recipe=whole)]
        return ()


def texts_in(inputs: Sequence[StepInput]) -> Iterator[tuple[str, str]]:
    """The name and text of each source and PTX module that these inputs are made of."""
    for item in inputs:
        yield from texts_in(item.parts)
        if isinstance(item.recipe, Blob) and (item.kind.is_source or item.kind == Kind.PTX):
            yield item.name, item.recipe.data.decode(errors="replace")
