"""Hold the emulator against a GPU, against launch records, and against known values.

python agreement.py programs --arch sm_90 --count 1000 --seed 7    # also on the GPU, if one fits
python agreement.py records RUN...                                 # each recorded launch of runs
"""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from conformance import emulator
from conformance.checks.values import judge_launch
from conformance.engine import launching, runner, targets
from conformance.engine.launchers import Task, why_no_gpu_for
from conformance.hunt.recipe import Recipe
from conformance.model.conditions import Conditions
from conformance.model.errors import ConformanceError
from conformance.model.launch import Evidence
from conformance.runs import arrays, run_folder

BATCH = 10
STACK_BYTES = 32 << 10
UNREMARKABLE = ("right", "right, as on the GPU", "wrong, as on the GPU")


def tasks(result, read):
    for at, step in result.launchable_steps.items():
        for number, launch in enumerate(step.launches, 1):
            whole = replace(launch, arguments=arrays.whole(launch.arguments, read))
            yield Task(at, number, whole, read(step.artifacts["cubin"]))


def compared(task, on_gpu):
    """A few words for how the emulator's reply stands to the GPU's, and its failure if any."""
    launch = task.exact
    if task.module.has_unbounded_stack(launch.kernel):
        launch = replace(launch, stack_bytes=launch.stack_bytes or STACK_BYTES)
    try:
        reply = emulator.emulate(task.cubin, launch)
    except ConformanceError as reason:
        return "unchecked", str(reason)
    failure = judge_launch(launch, reply)
    said = f"{failure}: {failure.seen}" if failure else ""
    if not on_gpu:
        return "wrong" if failure else "right", said
    if bool(failure) != bool(judge_launch(launch, on_gpu)):
        return "FALSE ALARM" if failure else "MISSED", said
    seen = [(one.ending, [repr(a.values) for a in one.computed]) for one in (reply, on_gpu)]
    how = "as on the GPU" if seen[0] == seen[1] else "with other values than on the GPU"
    return f"{'wrong' if failure else 'right'}, {how}" + ", unwritten" * reply.unwritten, said


def try_programs(options, start):
    choice = targets.Choice(
        toolkits=(options.toolkit,), backends=("nvjitlink",), archs=(options.arch,)
    )
    recipe = Recipe(seed=options.seed, routes=options.routes, meet=("all",) * options.meet_all)
    linked = []
    for number in range(start, min(start + BATCH, options.count)):
        cells = [cell for cell, _ in recipe.cells(number, targets.expand(choice))]
        cell = cells[number % len(cells)]
        done = runner.link(cell)
        linked += [(cell.case_id, one) for one in tasks(done.result, done.artifacts.__getitem__)]
    emulator.prepare(task.cubin for _, task in linked)
    found = []
    for name, task in linked:
        fits = not why_no_gpu_for(task)
        on_gpu = launching.on_gpu(task.cubin, task.exact, Conditions()) if fits else None
        found.append((name, *compared(task, on_gpu)))
    return found


def programs(options):
    with ProcessPoolExecutor() as pool:
        for found in pool.map(partial(try_programs, options), range(0, options.count, BATCH)):
            yield from found


def records(options):
    distinct = {}
    for run in map(run_folder.read, options.runs):
        for result in run.results():
            held = {(one.step, one.number): one for one in result.launched}
            for task in tasks(result, run.intact_artifact):
                one = held.get((task.step, task.number))
                if one and one.evidence in (Evidence.LAUNCHED, Evidence.RECORDED):
                    computed = arrays.whole(one.reply.computed, run.intact_artifact)
                    distinct[task.key] = result.cell, task, replace(one.reply, computed=computed)
    emulator.prepare(task.cubin for _, task, _ in distinct.values())
    for name, task, reply in distinct.values():
        yield name, *compared(task, reply)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["programs", "records"])
    parser.add_argument("runs", nargs="*", type=Path)
    parser.add_argument("--toolkit", default="13.5")
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--routes", type=int, default=1, help="Take turns among so many.")
    parser.add_argument("--meet-all", action="store_true", help="Steer around no known fault.")
    options = parser.parse_args()
    counts = Counter()
    for name, verdict, said in {"programs": programs, "records": records}[options.what](options):
        counts[verdict] += 1
        if counts.total() % 100 == 0:
            print(dict(counts), file=sys.stderr)
        if verdict not in UNREMARKABLE:
            print(f"{verdict}: {name}: {said[:130]}")
    print(*(f"{count} {verdict}" for verdict, count in counts.most_common()), sep="; ")


if __name__ == "__main__":
    main()
