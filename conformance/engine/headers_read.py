"""Learn from a compiler which headers it reads, so that what is shared holds no others."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from conformance.engine.matrix import Cell
from conformance.engine.staging import Stage
from conformance.headers.gatherer import FOLDER_MARK
from conformance.model import left_out
from conformance.model.case import Case
from conformance.model.conditions import Conditions
from conformance.model.errors import Unsupported
from conformance.model.inputs import Archived, Compiled, Cut, Recipe, StepInput
from conformance.model.job import Job, JobStep, Request, ToolSpec
from conformance.model.observation import Observation
from conformance.worker.jobs import run_job

_ANNOUNCEMENT = b'#pragma message("conformance_reads_%d")\n#line 1\n'
_ANNOUNCED = re.compile(r"conformance_reads_(\d+)")
_STOP = b"\n\n#error the headers are known\n"


def read_among(
    headers: Collection[str], tool: ToolSpec, request: Request, conditions: Conditions
) -> set[str]:
    """Which of these files of the request its compiler reads. No code is generated."""
    paths = list(headers)
    (source,) = request.inputs
    request = replace(request, inputs=(replace(source, data=source.data + _STOP),), extras={})

    def compiled_with(replaced: Mapping[str, bytes]) -> Observation:
        return _compile(tool, replace(request, files={**request.files, **replaced}), conditions)

    announcing = {path: _ANNOUNCEMENT % n + request.files[path] for n, path in enumerate(paths)}
    log = compiled_with(announcing).error_log
    read = {paths[int(number)] for number in _ANNOUNCED.findall(log)}
    # A compiler that crashes leaves no log. A stand-in stops it before it gets that far.
    while unread := [path for path in paths if path not in read]:
        try:
            compiled_with(left_out.stand_ins(unread))
            break
        except left_out.HeaderLeftOut as stopped:
            if stopped.args[0] not in unread:
                raise
            read.add(stopped.args[0])
    return read


def without_unread(cells: Sequence[Cell]) -> Case:
    """The case that the cells share, with only the headers that one of their compilers reads."""

    def of_input(item: StepInput) -> StepInput:
        return replace(item, recipe=of_recipe(item.recipe))

    def of_recipe(recipe: Recipe) -> Recipe:
        match recipe:
            case Archived(members):
                return Archived(tuple(map(of_input, members)))
            case Cut(whole):
                return replace(recipe, whole=of_recipe(whole))
            case Compiled() if recipe.files and recipe.producer != "numba":
                needed = [_needed(cell, recipe) for cell in cells]
                paths = sorted(set().union(*needed))
                # One compiler may read a header that another only asks for.
                files = {path: max(one.get(path, b"") for one in needed) for path in paths}
                return replace(recipe, files=files)
            case Compiled():
                return replace(recipe, sources=tuple(map(of_input, recipe.sources)))
        return recipe

    case = cells[0].case
    steps = (replace(step, inputs=tuple(map(of_input, step.inputs))) for step in case.steps)
    return replace(case, steps=tuple(steps))


def _needed(cell: Cell, recipe: Compiled) -> dict[str, bytes]:
    """The headers that are read, and as empty files any others that make a difference."""
    stage = Stage(cell)
    limits = stage.compiler_limits

    def ending(files: Mapping[str, bytes]) -> object:
        seen = _compile(tool, replace(request, files=files), limits)
        # nvcc's output holds the names of temporary files.
        return seen.describe(), seen.error_log, recipe.producer == "nvcc" or seen.outputs

    try:
        tool, request = stage.compilation(recipe)
        paths = read_among(recipe.files, tool, request, limits)
    except left_out.HeaderLeftOut:
        raise
    except Unsupported:  # this compiler stops before it has a use for them
        return {}
    read = {path: request.files[path] for path in paths}
    unread = [path for path in request.files if path not in read]
    # `__has_include` asks for a header without reading it, and `..` needs the folder before it.
    said = b"\n".join([request.inputs[0].data, *read.values()]).decode(errors="surrogateescape")
    words = {FOLDER_MARK, *re.findall(r'[^\s/<>"=]+', " ".join([said, *recipe.flags]))}
    named = [path for path in unread if PurePosixPath(path).name in words]
    expected = ending(request.files) if unread else None
    for empty in ([], named) if unread else ():
        if ending(files := read | dict.fromkeys(empty, b"")) == expected:
            return files
    return read | dict.fromkeys(unread, b"")


def _compile(tool: ToolSpec, request: Request, conditions: Conditions) -> Observation:
    (seen,) = run_job(Job((JobStep(tool, request),), conditions))
    return seen
