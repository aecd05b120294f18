"""No real fault strikes by chance on demand, so the reruns' endings are scripted."""

from itertools import chain, repeat
from types import SimpleNamespace

import pytest
from upgrade.made_runs import result, write_run

from conformance.cli import app
from conformance.compare import reruns
from conformance.compare.diff import compare, join
from conformance.compare.reruns import Rerunner, affordable, in_doubt
from conformance.engine import runner, targets
from conformance.engine.matrix import Cell
from conformance.model.case import Case
from conformance.model.result import StepRecord

PASS, CRASH, TIMEOUT = ("pass", ""), ("crash", "SIGSEGV"), ("timeout", "timeout")


@pytest.mark.parametrize(
    ("failure", "old_reruns", "new_reruns", "changes"),
    [
        (CRASH, [PASS], [CRASH], ["regressed"]),
        (CRASH, [PASS], [PASS], ["regressed"]),  # a retry never turns a crash green
        (CRASH, [*[PASS] * 10, CRASH], [PASS], []),
        (TIMEOUT, [PASS], [TIMEOUT], ["regressed"]),
        (TIMEOUT, [PASS], [PASS], ["not judged"]),  # a busy host is no regression
    ],
)
def test_a_failure_is_excused_only_if_the_old_side_has_it_too(
    tmp_path, monkeypatch, failure, old_reruns, new_reruns, changes
):
    both = targets.expand(targets.Choice(toolkits=["12.9", "13.5"]))
    old, new = (Cell(Case(id="a", steps=()), target) for target in both)
    runs = []
    for name, cell, ending in (("old", old, PASS), ("new", new, failure)):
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
    joined.pairs[place] = Rerunner([old], [new]).with_other_endings(joined.pairs[place])
    assert [finding.change for finding in compare(joined).findings] == changes


@pytest.mark.parametrize(
    ("ending", "struck", "verdict"),
    [
        (CRASH, ("13.5",), "Not safe: 1 cell regressed."),
        (CRASH, ("12.9", "13.5"), "Cannot tell"),
        (("error", ""), ("12.9",), "Cannot tell: 1 cell could not be judged."),
    ],
)
def test_a_link_that_fails_while_it_is_timed_counts(
    sources, monkeypatch, capsys, ending, struck, verdict
):
    """The first runs are real, and pass."""
    (sources / "s.toml").write_text('[[case]]\nid = "a"\ninputs = ["kernel.cu", "func.cu"]')
    monkeypatch.chdir(sources)
    endings = {"12.9": repeat(PASS), "13.5": repeat(PASS)}
    endings |= {toolkit: chain([PASS, ending], repeat(PASS)) for toolkit in struck}

    def scripted(cell):
        return runner.Finished(result("a", *next(endings[cell.target.linker_version[:4]])))

    monkeypatch.setattr(reruns, "runner", SimpleNamespace(run=scripted))
    app(["upgrade", "12.9", "13.5", "--suite=s.toml", "-n0"], standalone_mode=False)
    assert verdict in capsys.readouterr().out


def test_a_link_too_long_to_repeat_leaves_its_turn_to_shorter_ones(tmp_path):
    times = {"a-huge": 60, "b-long": 3, "c-long-too": 3, "d-short": 0.01}
    cells = [result(case, steps=[StepRecord(seconds=time)]) for case, time in times.items()]
    run = write_run(tmp_path / "run", cells)
    assert [pair.row.case for pair in affordable(join(run, run).pairs)] == ["b-long", "d-short"]
