"""A case's sources, flags and launches, for a reader to take in at a glance."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from conformance.backends.nvjitlink_api import flags_for
from conformance.binaries.names import short_name
from conformance.model.case import Case, Step
from conformance.model.inputs import Blob, Compiled, Earlier, StepInput, texts_in
from conformance.model.launch import Argument, Launch, Number
from conformance.reporting.page.blocks import MOST_LOG_CHARACTERS, clipped

_MOST_VALUES = 16
_TOOLS = {"nvrtc": "NVRTC", "nvvm": "libNVVM", "nvfatbin": "nvFatbin"}


def program_of(case: Case) -> list[dict[str, Any]]:
    """One entry for each step. A source that several steps take is given once."""
    given: set[tuple[str, str]] = set()
    steps = []
    for step in case.steps:
        sources = [one for one in dict.fromkeys(_sources(step)) if one not in given]
        given.update(sources)
        launches = list(map(launch_of, step.launches))
        builds = [*_compilations(step.inputs), _last_build(case, step)]
        steps.append({"sources": sources, "builds": builds, "launches": launches})
    return steps


def texts_of(case: Case) -> dict[str, str]:
    """Its sources and their headers, by name. A name with two texts is left out."""
    texts: dict[str, set[bytes]] = defaultdict(set)
    waiting = [item for step in case.steps for item in step.inputs]
    for item in waiting:
        waiting += item.parts
        if isinstance(item.recipe, Blob) and item.kind.is_source:
            texts[item.name].add(item.recipe.data)
        for name, data in item.recipe.files.items() if isinstance(item.recipe, Compiled) else ():
            texts[name].add(data)
    return {name: min(own).decode(errors="replace") for name, own in texts.items() if len(own) == 1}


def launch_of(launch: Launch) -> dict[str, Any]:
    shared = f", {launch.shared_bytes:,} bytes of shared memory" if launch.shared_bytes else ""
    return {
        "kernel": short_name(launch.kernel),
        "shape": f"grid {_size(launch.shape[:3])}, block {_size(launch.shape[3:])}{shared}",
        "arguments": [_argument(one, place) for place, one in enumerate(launch.arguments, 1)],
    }


def spelled(value: Number, dtype: str) -> str:
    """Numbers go into a page as text, which keeps all 64 bits, the sign of zero and NaN."""
    return f"{value:.9g}" if dtype == "f32" else repr(value)


def _size(dimensions: Sequence[int]) -> str:
    return " × ".join(map(str, dimensions)).removesuffix(" × 1").removesuffix(" × 1")  # noqa: RUF001


def _argument(one: Argument, place: int) -> dict[str, str]:
    def listed(values: Sequence[Number] | None) -> str:
        first = [spelled(value, one.dtype) for value in (values or ())[:_MOST_VALUES]]
        return ", ".join(first + ["…"] * (len(values or ()) > _MOST_VALUES))

    pointers = [f"; byte {p.at} points to argument {p.to}" for p in one.pointers]
    return {
        "name": one.title(place),
        "type": one.dtype if one.scalar and one.length == 1 else f"{one.dtype}[{one.length}]",
        "given": listed(one.values) + "".join(pointers),
        "expected": listed(one.expect),
    }


def _sources(step: Step) -> Iterator[tuple[str, str]]:
    for name, text in texts_in(step.inputs):
        yield name, clipped(text.strip("\n"), MOST_LOG_CHARACTERS)


def _compilations(inputs: Sequence[StepInput]) -> Iterator[tuple[str, str]]:
    """Each tool, with its flags, its inputs and its output."""
    for item in inputs:
        yield from _compilations(item.parts)
        if isinstance(recipe := item.recipe, Compiled):
            words = [*recipe.flags, *(one.name for one in recipe.sources)]
            yield _TOOLS.get(recipe.producer, recipe.producer), f"{shlex.join(words)} → {item.name}"


def _last_build(case: Case, step: Step) -> tuple[str, str]:
    options = replace(step.options, cache_mode=None)  # the one option that has no flag
    arch = (case.arch or "sm_90") if options.arch is None else options.arch
    flags = shlex.join(flags_for(replace(options, arch=arch or None)))
    names = [
        f"(output of step {one.recipe.step + 1})" if isinstance(one.recipe, Earlier) else one.name
        for one in step.inputs
    ]
    tool = _TOOLS.get(step.producer, step.producer) if step.producer else "link"
    return tool, " ".join([flags, *names, "→", step.output]).strip()
