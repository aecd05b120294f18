"""What an upgrade may conclude from the launches of its two sides."""

import pytest
from upgrade.made_runs import write_run

from conformance.compare.diff import compare, join
from conformance.compare.values import stated_launches
from conformance.model.launch import pack
from conformance.model.observation import Observation

TEXTURE = """extern "C" __global__ void entry(int *p) {
    *p = tex1Dfetch<int>(1ull, __CUDACC_VER_MINOR__);
}"""
DIVIDES = 'extern "C" __global__ void entry(float *p) { p += threadIdx.x; *p = %s; }'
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
    ("keys", "output", "answers", "checked"),
    [
        ("", "expect = [1]", [[1]] * 4, True),
        ("", "count = 1", [[1]] * 4, True),
        ("", "count = 1", ["ILLEGAL_ADDRESS", [1], [1]], False),
        ("", "count = 1", UNSTEADY, False),
        ('error = "ASSERT",', "count = 1", ["ASSERT"] * 2, False),
    ],
    ids=["stated", "compared", "old side faults", "unsteady", "only an error"],
)
def test_only_values_answer_for_a_kernel_that_the_screen_cannot_run(
    upgrade, keys, output, answers, checked
):
    launch = f"{keys} arguments = [{{ {output} }}]"
    found = upgrade(launch, answers, toolkits=("12.4", "12.5"), kernels=TEXTURE)
    ((_, kernel),) = found.kernels
    assert (kernel.found.answer.values == "same") == checked
    assert "does not model" in kernel.found.answer.reason or not checked
    assert (found.verdict()[0] == 0) == (checked or kernel.found.wrong == "old")


def test_an_approximate_instruction_alone_changes_no_value(run_launch, tmp_path, monkeypatch):
    monkeypatch.setattr("conformance.worker.gpu._probe", lambda: "no driver")
    launch = 'kernel = "entry", arguments = [{ dtype = "f32", seed = 1, count = 32 }], block = 32'
    sides = [run_launch(launch, DIVIDES % way) for way in ("3.f / *p", "__fdividef(3.f, *p)")]
    runs = [write_run(tmp_path / str(n), [s.result], s.artifacts) for n, s in enumerate(sides)]
    (stated,) = stated_launches(join(*runs).pairs[0], *runs)
    assert (stated.change, stated.settles) == ("", False)
    assert "approximate instructions could explain" in stated.doubt
