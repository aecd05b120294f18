"""A linker that ignores an option or loses an input must not get past the catalogue."""

from dataclasses import replace
from pathlib import Path

import pytest

from conformance.backends import registry
from conformance.backends.nvjitlink_api import FLAGS
from conformance.cases import selection
from conformance.engine import matrix, runner, targets
from conformance.model.kinds import LINKABLE
from conformance.model.result import Outcome
from conformance.worker.gpu import find_gpu
from conformance.worker.pool import POOL

CATALOGUE = selection.gather()
WITHOUT_VISIBLE_EFFECT = set() if find_gpu() else {"no_cache"}


@pytest.fixture
def catcher(monkeypatch):
    """The first case that passes on the real backend and fails on a mutant of it."""
    monkeypatch.syspath_prepend(Path(__file__).parent)
    (real,) = targets.expand(targets.Choice(toolkits=["13.5"]))

    def find(mutant, concerns):
        monkeypatch.setitem(registry.BUILT_IN, mutant, f"mutants:{mutant}")
        # A case that wants a refusal would catch a dropped option without seeing its effect.
        cases = [
            case
            for case in CATALOGUE.cases
            if all(step.result == "linked" for step in case.steps)
            and any(map(concerns, case.steps))
        ]
        for cell in matrix.expand(cases, [real]):
            spoiled = replace(cell, target=replace(real, adapter=mutant))
            caught = runner.run(spoiled).result.outcome == Outcome.FAIL
            if caught and runner.run(cell).result.outcome == Outcome.PASS:
                return cell.case.id
        return None

    yield find
    POOL.close()


@pytest.mark.parametrize(
    "option", sorted(FLAGS.keys() - WITHOUT_VISIBLE_EFFECT - {"flags", "arch"})
)
def test_a_dropped_option_is_caught(catcher, option):
    assert catcher(f"without_option_{option}", lambda step: option in step.options.given())


def test_a_dropped_architecture_is_caught(catcher):
    assert catcher("without_option_arch", lambda step: True)


@pytest.mark.parametrize("kind", sorted(LINKABLE))
def test_a_dropped_kind_of_input_is_caught(catcher, kind):
    assert catcher(
        f"without_kind_{kind}", lambda step: any(item.kind == kind for item in step.inputs)
    )


@pytest.mark.parametrize("position", [0, 1, 2, 40])
def test_a_dropped_input_is_caught_wherever_it_stands(catcher, position):
    assert catcher(f"without_position_{position}", lambda step: len(step.inputs) > position)


def test_the_options_without_a_visible_effect_are_documented():
    page = Path(__file__).parents[2].joinpath("CONTRIBUTING.md").read_text()
    section = page.partition("## Options without a visible effect")[2]
    assert all(f"`{option}`" in section for option in WITHOUT_VISIBLE_EFFECT)
