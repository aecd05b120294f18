"""Hold the emulator against a GPU, against launch records, and against known values.

python agreement.py programs --arch sm_90 --count 1000 --seed 7    # also on the GPU, if one fits
python agreement.py records RUN...                                 # each recorded launch of runs
"""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from conformance.engine import execution, runner, targets
from conformance.engine.launchers import InEmulator, OnGpu
from conformance.hunt import together
from conformance.hunt.recipe import Recipe
from conformance.model.launch import Evidence
from conformance.runs import run_folder

BATCH = 10
UNREMARKABLE = ("right", "right, as on the GPU", "wrong, as on the GPU")


def compared(result, read):
    """Its cell, a few words for how the emulator stands to its launches, and what went wrong."""
    emulated = execution.settle(result, read, {}, [InEmulator()])
    if not emulated.has_values:
        return result.cell, "unchecked", emulated.why_unchecked or emulated.reason
    words = "wrong" if emulated.failures else "right"
    if not result.has_values:
        return result.cell, words, emulated.reason
    if bool(emulated.failures) != bool(result.failures):
        return result.cell, "FALSE ALARM" if emulated.failures else "MISSED", emulated.reason
    is_same = replies(emulated) == replies(result)
    words += ", as on the GPU" if is_same else ", with other values than on the GPU"
    words += ", unwritten" * any(one.reply.unwritten for one in emulated.launched)
    return result.cell, words, emulated.reason


def replies(result):
    """A large output is named by its content, so it is compared too. As text, NaNs are equal."""
    return [(one.reply.ending, repr(one.reply.computed)) for one in result.launched]


def try_programs(options, start):
    choice = targets.Choice(
        toolkits=(options.toolkit,), backends=("nvjitlink",), archs=(options.arch,)
    )
    recipe = Recipe(seed=options.seed, routes=options.routes, meet=("all",) * options.meet_all)
    linked = []
    for number in range(start, min(start + BATCH, options.count)):
        cells = [cell for cell, _ in recipe.cells(number, targets.expand(choice))]
        linked.append(runner.link(cells[number % len(cells)]))
    together.prepare(linked, on_disk=False)
    found = []
    for one in (one for one in linked if one.result.launchable_steps):
        read = one.artifacts.__getitem__
        launched = execution.settle(one.result, read, {}, [OnGpu(one.result.conditions)])
        found.append(compared(launched, read))
    return found


def programs(options):
    with ProcessPoolExecutor() as pool:
        for found in pool.map(partial(try_programs, options), range(0, options.count, BATCH)):
            yield from found


def records(options):
    for run in map(run_folder.read, options.runs):
        for result in run.results():
            if result.evidence in (Evidence.LAUNCHED, Evidence.RECORDED):
                yield compared(result, run.intact_artifact)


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
