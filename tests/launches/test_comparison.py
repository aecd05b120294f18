"""What an upgrade may conclude from the launches of its two sides."""

from pathlib import Path

import pytest
from upgrade.made_runs import write_run

from conformance.compare.diff import compare, join
from conformance.model.launch import pack
from conformance.model.observation import Observation

CLAMP = (Path(__file__).parents[1] / "verdicts/clamp-then-compare/k.cu").read_text()
UNSTEADY = [[1], [2], [3], [4]]


def printing(text):
    return Observation(buffers=[pack("i32", [1])], stdout=text)


@pytest.fixture
def upgrade(run_launch, scripted_gpu, tmp_path):
    """A launch that ends well is made twice, so it takes two of the answers."""

    def run(launch, answers, toolkits=("13.5", "13.5"), **source):
        remaining = iter(answers)
        scripted_gpu(lambda launch: next(remaining))
        sides = [run_launch(f'kernel = "entry", {launch}', toolkit=t, **source) for t in toolkits]
        runs = [
            write_run(tmp_path / name, [side.result], side.artifacts)
            for name, side in zip("ab", sides, strict=True)
        ]
        return compare(join(*runs))

    return run


@pytest.mark.parametrize(
    ("answers", "status", "words"),
    [
        ([[1]] * 4, 0, "Safe: "),
        ([[1], [1], [2], [2]], 1, "computed other values"),
        ([[1], [1], [1], [2]], 1, "computed other values"),
        (UNSTEADY, 0, "Safe only as far as checked"),
        (["ILLEGAL_ADDRESS", [1], [1]], 0, "Safe only as far as checked"),
    ],
)
def test_outputs_without_an_expectation_are_compared(upgrade, answers, status, words):
    found, sentence = upgrade("arguments = [{ count = 1 }]", answers).verdict()
    assert found == status and words in sentence


def test_so_is_what_is_printed_beside_the_stated_text(upgrade):
    answers = [printing("0 done")] * 2 + [printing("1 done")] * 2
    found, sentence = upgrade('prints = "done", arguments = [{ values = [1] }]', answers).verdict()
    assert found == 1 and "computed other values" in sentence


def test_one_stated_output_does_not_vouch_for_another(upgrade):
    answers = [Observation(buffers=[pack("i32", [1]), pack("i32", one)]) for one in UNSTEADY]
    _, sentence = upgrade("arguments = [{ expect = [1] }, { count = 1 }]", answers).verdict()
    assert sentence.startswith("Safe only as far as checked")


@pytest.mark.parametrize(
    ("keys", "output", "answers", "cleared"),
    [
        ("", "expect = [1]", [[1]] * 4, True),
        ("", "count = 1", [[1]] * 4, True),
        ("", "count = 1", ["ILLEGAL_ADDRESS", [1], [1]], False),
        ("", "count = 1", UNSTEADY, False),
        ('error = "ASSERT",', "count = 1", ["ASSERT"] * 2, False),
        ('prints = "done",', "values = [1]", ["ILLEGAL_ADDRESS", *[printing("done")] * 2], False),
    ],
    ids=["stated", "compared", "old side faults", "unsteady", "only an error", "only a word"],
)
def test_only_values_clear_a_suspect(upgrade, keys, output, answers, cleared):
    launch = f"{keys} arguments = [{{ {output} }}, {{ values = [8] }}, {{ values = [9] }}]"
    found = upgrade(launch, answers, toolkits=("12.4", "12.5"), kernels=CLAMP)
    assert any(one.change == "suspect" for one in found.findings) != cleared
    assert found.verdict()[0] == (0 if cleared else 1)
