"""No real fault strikes by chance on demand, so the reruns' endings are scripted."""

from itertools import chain, repeat

import pytest
from upgrade.made_runs import result, write_run

from conformance import runner, targets
from conformance.matrix import Cell
from conformance.model.case import Case
from conformance.model.result import StepRecord
from conformance.reporting.diff.compare import compare, join
from conformance.upgrade.second_look import SecondLook, affordable, in_doubt

PASS, CRASH = ("pass", ""), ("crash", "SIGSEGV")


@pytest.mark.parametrize(
    ("old_reruns", "new_reruns", "changes"),
    [
        ([PASS], [CRASH], ["regressed"]),
        ([PASS], [PASS], ["regressed"]),  # a retry never turns a crash green
        ([*[PASS] * 10, CRASH], [PASS], []),
    ],
)
def test_a_crash_is_excused_only_if_the_old_side_crashes_too(
    tmp_path, monkeypatch, old_reruns, new_reruns, changes
):
    both = targets.expand(targets.Choice(toolkits=["12.9", "13.5"]))
    old, new = (Cell(Case(id="a", steps=()), target) for target in both)
    runs = []
    for name, cell, ending in (("old", old, PASS), ("new", new, CRASH)):
        first = result("a", *ending)
        first.cell = cell.id
        runs.append(write_run(tmp_path / name, [first]))
    scripts = {
        cell.id: chain(endings, repeat(endings[-1]))
        for cell, endings in ((old, old_reruns), (new, new_reruns))
    }
    monkeypatch.setattr(
        runner, "run", lambda cell: runner.Finished(result("a", *next(scripts[cell.id])))
    )

    joined = join(*runs)
    (place,) = in_doubt(joined.pairs)
    joined.pairs[place] = SecondLook([old], [new]).with_other_endings(joined.pairs[place])
    assert [finding.change for finding in compare(joined).findings] == changes


def test_a_link_too_long_to_repeat_leaves_its_turn_to_shorter_ones(tmp_path):
    times = {"a-huge": 60, "b-long": 3, "c-long-too": 3, "d-short": 0.01}
    cells = [result(case, steps=[StepRecord(seconds=time)]) for case, time in times.items()]
    run = write_run(tmp_path / "run", cells)
    assert [pair.row.case for pair in affordable(join(run, run).pairs)] == ["b-long", "d-short"]
