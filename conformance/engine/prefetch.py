"""Fetch what a plan needs before it starts, so that a bad index fails once and early."""

import pkgutil
from collections.abc import Iterable, Iterator
from contextlib import suppress

from conformance import producers, toolkits
from conformance.engine.matrix import Cell
from conformance.engine.staging import INCLUDE, Stage
from conformance.engine.targets import NotInstalled, Target
from conformance.model import inputs
from conformance.model.case import Step
from conformance.model.errors import Unsupported
from conformance.model.inputs import Compiled
from conformance.model.kinds import Kind
from conformance.model.library import Library
from conformance.toolkits import Toolkit


def fetch_for(cells: Iterable[Cell]) -> list[Library]:
    """Fetch all that these cells need, before any of them runs. Gives the libraries."""
    wanted = list(_first_to_need(cells))
    toolkits.fetch_ahead(part for cell, need in wanted for part in _parts(cell.target, need))
    libraries: dict[Library, None] = {}
    for cell, need in wanted:
        stage = Stage(cell)
        with suppress(Unsupported, NotInstalled):  # the cell says so when its turn comes
            _fetch(stage, need)
        libraries |= dict.fromkeys(stage.libraries.values())
    return list(libraries)


def _first_to_need(cells: Iterable[Cell]) -> Iterator[tuple[Cell, str]]:
    """Each need of each target once, with a cell that has it and can run."""
    done: set[tuple[int, str]] = set()
    needs_by_case: dict[int, set[str]] = {}
    for cell in cells:
        if id(cell.case) not in needs_by_case:
            needs_by_case[id(cell.case)] = {n for step in cell.case.steps for n in _needs(step)}
        needs = {(id(cell.target), need) for need in needs_by_case[id(cell.case)]} - done
        if needs and not cell.gap():
            done |= needs
            yield from ((cell, need) for _, need in sorted(needs))


def _parts(target: Target, need: str) -> list[tuple[Toolkit, str]]:
    if need == "linker":
        return [(target.toolkit, library) for library in target.capabilities.components]
    if need in producers.FACTORIES:
        declared = pkgutil.resolve_name(producers.FACTORIES[need])
        return [(target.producer, part) for part in (*declared.components, *declared.files)]
    return [(target.producer, need)]


def _fetch(stage: Stage, need: str) -> None:
    toolkit = stage.cell.target.producer
    if need == "linker":
        stage.linker()
    elif need == "headers":
        toolkit.include_dirs()
    elif need in producers.FACTORIES:
        stage.producer(need)  # type: ignore[arg-type]
    else:
        toolkit.file(need)


def _needs(step: Step) -> Iterator[str]:
    yield step.producer or "linker"
    pending = list(step.inputs)
    while pending:
        item = pending.pop()
        pending += item.parts
        match recipe := item.recipe:
            case Compiled():
                yield recipe.producer
            case inputs.ToolkitFile():
                yield recipe.name
            case inputs.Blob(kind=Kind.CUDA) if INCLUDE.search(recipe.data):
                yield "headers"
