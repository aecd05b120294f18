"""The ways in which a case can be made smaller.

Each function takes a value and a test for replacements of it, and gives the smallest that passed.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from conformance.binaries import detect, text
from conformance.binaries.errors import FormatError
from conformance.model.case import Case, Step
from conformance.model.inputs import Archived, Blob, Compiled, Earlier, StepInput
from conformance.model.kinds import Kind
from conformance.model.options import LISTS, Options
from conformance.triage.reduction import big_cuts
from conformance.triage.reduction.minimise import (
    Keeps,
    T,
    fewest,
    fewest_definitions,
    shortest_text,
)

Shrinker = Callable[[T, Keeps[T]], T]


def _in_field(name: str, shrink: Shrinker[Any]) -> Shrinker[Any]:
    def shrink_field(whole: Any, keeps: Keeps[Any]) -> Any:
        part = shrink(getattr(whole, name), lambda part: keeps(replace(whole, **{name: part})))
        return replace(whole, **{name: part})

    return shrink_field


def _in_each(shrink: Shrinker[T]) -> Shrinker[tuple[T, ...]]:
    def shrink_one(items: tuple[T, ...], at: int, keeps: Keeps[tuple[T, ...]]) -> tuple[T, ...]:
        before, after = items[:at], items[at + 1 :]
        return (*before, shrink(items[at], lambda item: keeps((*before, item, *after))), *after)

    def shrink_each(items: tuple[T, ...], keeps: Keeps[tuple[T, ...]]) -> tuple[T, ...]:
        for at in range(len(items)):
            items = shrink_one(items, at, keeps)
        return items

    return shrink_each


def _at_least_one(items: tuple[T, ...], keeps: Keeps[tuple[T, ...]]) -> tuple[T, ...]:
    return fewest(items, keeps, least=1)


def _steps(steps: tuple[Step, ...], keeps: Keeps[tuple[Step, ...]]) -> tuple[Step, ...]:
    """Checks name steps by number, so steps go only from a case that has none."""
    if any(step.checks for step in steps):
        return steps

    def only(kept: tuple[int, ...]) -> tuple[Step, ...]:
        return tuple(steps[index].but(inputs=_renumbered(steps[index], kept)) for index in kept)

    def is_whole(kept: tuple[int, ...]) -> bool:
        recipes = (item.recipe for index in kept for item in steps[index].inputs)
        return all(recipe.step in kept for recipe in recipes if isinstance(recipe, Earlier))

    numbers = tuple(range(len(steps)))
    return only(_at_least_one(numbers, lambda kept: is_whole(kept) and keeps(only(kept))))


def _renumbered(step: Step, kept: tuple[int, ...]) -> tuple[StepInput, ...]:
    return tuple(
        replace(item, recipe=replace(item.recipe, step=kept.index(item.recipe.step)))
        if isinstance(item.recipe, Earlier)
        else item
        for item in step.inputs
    )


def _inputs(step: Step, keeps: Keeps[Step]) -> Step:
    if big_cuts.counts_its_inputs(step):
        return step
    return step.but(inputs=_at_least_one(step.inputs, lambda kept: keeps(step.but(inputs=kept))))


def option_parts(options: Options) -> tuple[tuple[str, Any], ...]:
    """Each item of a list is a part of its own."""
    return tuple(
        (name, part)
        for name, value in options.given().items()
        for part in (value if name in LISTS else [value])
    )


def _options(options: Options, keeps: Keeps[Options]) -> Options:
    def of(parts: tuple[tuple[str, Any], ...]) -> Options:
        values = dict(parts)
        for name in values.keys() & LISTS:
            # Some wrappers treat a list and a tuple differently.
            values[name] = type(getattr(options, name))(v for n, v in parts if n == name)
        return Options(**values)

    parts = option_parts(options)
    kept = fewest(parts, lambda parts: keeps(of(parts)))
    return options if kept == parts else of(kept)


def _contents(item: StepInput, keeps: Keeps[StepInput]) -> StepInput:
    passes: list[Shrinker[Any]] = []
    match item.recipe:
        case Blob() as blob if is_text(blob):
            passes = [_in_field("data", _text_of(blob.kind, item.name))]
        case Archived():
            passes = [_in_field("members", way) for way in (_at_least_one, _in_each(_contents))]
        case Compiled():
            passes = [
                _in_field("sources", _in_each(_contents)),
                _in_field("flags", fewest),
                _in_field("files", _header_texts),
            ]
    for shrink in passes:
        item = _in_field("recipe", shrink)(item, keeps)
    return item


def is_text(blob: Blob) -> bool:
    is_bitcode = blob.data.startswith(text.BITCODE_MAGICS)
    return (blob.kind == Kind.PTX or blob.kind.is_source) and not is_bitcode


def _text_of(kind: Kind, name: str) -> Shrinker[bytes]:
    def is_recognised(data: bytes) -> bool:
        try:
            return detect.kind_of(data, name) == kind
        except FormatError:
            return False

    def shrink(data: bytes, keeps: Keeps[bytes]) -> bytes:
        """A file that `conformance link` took stays one that it takes."""
        is_usable = is_recognised if is_recognised(data) else bytes.strip
        return shortest_text(data, lambda shorter: bool(is_usable(shorter)) and keeps(shorter))

    return shrink


def _header_texts(
    files: Mapping[str, bytes], keeps: Keeps[Mapping[str, bytes]]
) -> Mapping[str, bytes]:
    def shorten(header: tuple[str, bytes], keeps: Keeps[tuple[str, bytes]]) -> tuple[str, bytes]:
        name, data = header
        return name, shortest_text(data, lambda shorter: bool(shorter) and keeps((name, shorter)))

    def keeps_pairs(pairs: tuple[tuple[str, bytes], ...]) -> bool:
        return keeps(dict(pairs))

    return dict(_in_each(shorten)(tuple(files.items()), keeps_pairs))


def _definitions(item: StepInput, keeps: Keeps[StepInput]) -> StepInput:
    """Whole definitions and `#include` lines, and then the headers if none is needed any more."""
    recipe = item.recipe
    if not (isinstance(recipe, Compiled) and recipe.files):
        return item
    shorten = _in_field(
        "sources", _in_each(_in_field("recipe", _in_field("data", fewest_definitions)))
    )
    recipe = shorten(recipe, lambda shorter: keeps(replace(item, recipe=shorter)))
    assert isinstance(recipe, Compiled)
    bare = replace(item, recipe=replace(recipe, files={}))
    return bare if keeps(bare) else replace(item, recipe=recipe)


def _fewer_headers(item: StepInput, keeps: Keeps[StepInput]) -> StepInput:
    if not isinstance(recipe := item.recipe, Compiled):
        return item

    def holding(pairs: tuple[tuple[str, bytes], ...]) -> StepInput:
        return replace(item, recipe=replace(recipe, files=dict(pairs)))

    return holding(fewest(tuple(recipe.files.items()), lambda pairs: keeps(holding(pairs))))


def _in_steps(shrink: Shrinker[Step]) -> Shrinker[Case]:
    return _in_field("steps", _in_each(shrink))


def _in_inputs(shrink: Shrinker[StepInput]) -> Shrinker[Case]:
    return _in_steps(_in_field("inputs", _in_each(shrink)))


def big_passes(make: Callable[[Compiled], bytes]) -> dict[str, Shrinker[Case]]:
    """Each of these takes few trials, and leaves the trials of the next one faster."""
    return {
        "steps": _in_field("steps", _steps),
        "inputs": _in_steps(_inputs),
        "empty kernels": _in_inputs(big_cuts.emptied),
        "members": _in_inputs(big_cuts.repacked),
        "containers": _in_steps(big_cuts.unpacked),
        "definitions": _in_inputs(_definitions),
        "compiler's output": _in_inputs(partial(big_cuts.precompiled, make=make)),
        "headers": _in_inputs(_fewer_headers),
    }


def fine_passes() -> dict[str, Shrinker[Case]]:
    return {"options": _in_steps(_in_field("options", _options)), "text": _in_inputs(_contents)}
