"""The comparison as a function of two run folders."""

import pytest
from upgrade.made_runs import must, refused, result, with_output, write_run

from conformance.checks.rules import reported_errors
from conformance.compare.diff import compare, join
from conformance.compare.limits import parse_limits
from conformance.model.errors import UsageError
from conformance.model.failure import Failure
from conformance.model.grade import Grade
from conformance.model.known import KnownIssue
from conformance.model.observation import StepResult
from conformance.model.result import Attempt, Outcome, StepRecord

PASS, UNSUPPORTED, ERROR = ("pass", ""), ("unsupported", ""), ("error", "")
REJECTED, CRASH = ("fail", refused("INTERNAL")), ("crash", "crashed with SIGSEGV")


@pytest.fixture
def compared(tmp_path):
    def run(old, new, issues=(), artifacts=None):
        runs = [write_run(tmp_path / n, r, artifacts) for n, r in (("old", old), ("new", new))]
        return compare(join(*runs, issues))

    return run


def changes(comparison):
    return [finding.change for finding in comparison.findings]


@pytest.mark.parametrize(
    ("old", "new", "change", "status"),
    [
        (PASS, PASS, None, 0),
        (CRASH, CRASH, None, 0),
        (UNSUPPORTED, None, None, 0),
        (PASS, REJECTED, "regressed", 1),
        (PASS, ("timeout", "timeout"), "regressed", 1),
        (REJECTED, CRASH, "regressed", 1),
        (("fail", must("a")), ("fail", must("a", "b")), "regressed", 1),
        (("fail", must("a", "b")), ("fail", must("a")), "changed failure", 0),
        (("fail", must("a")), REJECTED, "regressed", 1),
        (REJECTED, ("fail", refused("NVVM_COMPILE")), "changed failure", 0),
        (CRASH, REJECTED, "changed failure", 0),
        (CRASH, PASS, "fixed", 0),
        (PASS, UNSUPPORTED, "coverage lost", 1),
        (CRASH, None, "coverage lost", 1),
        (UNSUPPORTED, CRASH, "new failure", 0),
        (None, PASS, "coverage gained", 0),
        (PASS, ERROR, "not judged", 2),
        (ERROR, CRASH, "not judged", 2),
    ],
)
def test_each_change_of_verdict_has_one_class(compared, old, new, change, status):
    comparison = compared(
        [result("steady"), *([result("a", *old)] if old else [])],
        [result("steady"), *([result("a", *new)] if new else [])],
    )
    assert changes(comparison) == ([change] if change else [])
    assert comparison.verdict()[0] == status


def test_one_known_fault_in_forty_cells_is_one_regression(compared):
    cases = [f"case{number}" for number in range(40)]
    broken = [result(c, "fail", f"must {c}", "13.5.79", known_issue="one fault") for c in cases]
    comparison = compared([result(case) for case in cases], broken)
    (finding,) = comparison.findings
    assert (finding.cause, len(finding.cells)) == ("one fault", 40)
    assert comparison.verdict() == (1, "Not safe: 40 cells regressed.")


def test_backends_join_with_themselves_whatever_their_toolkit(compared):
    def side(toolkit, driver_ending):
        driver = {"backend": "culink", "toolkit_name": toolkit}
        return [result(toolkit=toolkit), result("a", *driver_ending, "driver", **driver)]

    comparison = compared(side("12.9.86", PASS), side("13.5.79", REJECTED))
    assert comparison.title == "12.9.86 -> 13.5.79"
    assert [pair.backend for f in comparison.findings for pair, _ in f.cells] == ["culink"]


@pytest.mark.parametrize(
    ("old", "new", "pairs"),
    [
        ("12.9 13.4", "12.9 13.4 13.5", [("12.9", "12.9"), ("13.4", "13.4"), ("13.4", "13.5")]),
        ("12.8 12.9", "13.0 13.5", [("12.9", "13.0"), ("12.9", "13.5")]),
        ("13.0 13.5", "12.9", [("13.0", "12.9")]),
        ("12.9 13.5", "13.5", [("13.5", "13.5"), ("12.9", None)]),
    ],
)
def test_each_toolkit_is_compared_with_the_one_it_follows(compared, old, new, pairs):
    comparison = compared(*([result(toolkit=t) for t in side.split()] for side in (old, new)))
    assert [(a and a.toolkit, b and b.toolkit) for a, b in comparison.columns] == pairs


def test_a_backend_that_is_gone_is_lost_coverage(compared):
    assert changes(compared([result(), result(backend="numba")], [result()])) == ["coverage lost"]


@pytest.mark.parametrize(
    ("needs", "suite", "status"),
    [
        (">=12.3,<13.5", None, 0),
        (">=12.3,<13.5", "mine.toml", 1),
        (">=13.6,<14", None, 1),
        ("12", None, 1),
    ],
)
def test_only_a_built_in_case_can_run_its_course(compared, needs, suite, status):
    gone = result(
        "a",
        *UNSUPPORTED,
        unmet={"nvjitlink": needs},
        suite=suite,
        versions={"nvjitlink": "13.5.79"},
    )
    assert compared([result("a"), result("b")], [gone, result("b")]).verdict()[0] == status


def test_an_error_elsewhere_does_not_soften_a_regression(compared):
    comparison = compared([result("a"), result("b")], [result("a", *CRASH), result("b", *ERROR)])
    assert comparison.verdict() == (1, "Not safe: 1 cell regressed, 1 cell could not be judged.")


def test_a_wrong_value_is_not_fixed_by_leaving_the_gpu_out(compared):
    comparison = compared([result("a", "fail", "wrong value", executed=True)], [result()])
    assert changes(comparison) == ["coverage lost"]


def test_a_fault_that_strikes_both_sides_by_chance_is_no_change(compared):
    issue = KnownIssue(
        cases=("a",),
        versions={},
        outcome=Outcome.CRASH,
        signatures=(CRASH[1],),
        reason="a race",
        intermittent=True,
    )
    comparison = compared([result()], [result("a", *CRASH)], [issue])
    assert not comparison.findings
    assert "by chance" in comparison.reach.gaps[0].why


def test_a_crash_in_one_attempt_of_two_is_a_regression(compared):
    attempts = [Attempt(Outcome.PASS), Attempt(Outcome.CRASH, CRASH[1])]
    assert changes(compared([result()], [result("a", *CRASH, attempts=attempts)])) == ["regressed"]


def test_a_change_in_what_nothing_specifies_is_only_reported(compared):
    refusal = StepRecord(result=StepResult.REJECTED, code="INTERNAL")
    comparison = compared([result()], [result(steps=[refusal])])
    assert comparison.findings[0].cells[0][1] == "linked -> rejected with INTERNAL"
    assert (changes(comparison), comparison.verdict()[0]) == (["output changed"], 0)


def test_runs_with_nothing_judged_in_common_are_never_safe(compared, tmp_path):
    comparison = compared([result("a", *UNSUPPORTED, reason="no driver")], [result("a")])
    assert comparison.verdict()[0] == 2
    assert comparison.reach.lines()[1:] == ["1 cell did not run: on the old side: no driver (a)."]
    with pytest.raises(UsageError, match="share no cases"):
        join(write_run(tmp_path / "x", [result("x")]), write_run(tmp_path / "y", [result("y")]))


def test_missing_artifacts_are_admitted_and_cannot_meet_a_limit(tmp_path):
    steps = [with_output(data, "cubin")[0] for data in (b"old", b"new")]
    joined = join(
        *(write_run(tmp_path / n, [result(steps=[s])]) for n, s in zip("ab", steps, strict=True))
    )
    assert "missing or damaged" in compare(joined).reach.gaps[0].why
    with pytest.raises(UsageError, match="cannot be checked"):
        compare(joined, parse_limits(["registers=0"]))


@pytest.mark.parametrize(
    ("text", "old", "allowed", "refused"),
    [("registers=8", 32, 40, 41), ("code-size=10%", 1000, 1100, 1101), ("stack=50%", 0, 0, 8)],
)
def test_a_limit_allows_exactly_its_amount(text, old, allowed, refused):
    (limit,) = parse_limits([text])
    assert (limit.exceeded(old, allowed), limit.exceeded(old, refused)) == (False, True)


def test_a_link_that_fails_on_both_sides_is_safe_but_mentioned(compared):
    cells = [result("broken", *REJECTED), result("known", *CRASH, known_issue="why"), result()]
    comparison = compared(cells, cells)
    assert comparison.verdict()[0] == 0
    assert comparison.verdict()[1].startswith("Safe only as far as checked")
    assert [list(gap.cases) for gap in comparison.reach.gaps] == [["broken"]]


def test_a_comparison_of_one_shard_says_so(tmp_path):
    run = write_run(tmp_path / "run", [result()])
    run.header.shard = [2, 3]
    assert "shard 2/3 alone" in compare(join(run, run)).notes[0]


@pytest.mark.parametrize("producers", [("12.5", "12.9"), ("12.5", "12.6"), ("12.4", "12.5")])
def test_a_producer_that_stands_still_is_compared_with_itself(compared, producers):
    """Even where it is one side's own toolkit, so that its label leaves it out."""

    def side(toolkit):
        return [result(toolkit=toolkit, producer=producer) for producer in producers]

    pairs = compared(side("12.5"), side("12.9")).pairs
    assert [pair.old.cell.replace("@12.5", "@12.9") for pair in pairs] == [
        pair.new.cell for pair in pairs
    ]


@pytest.mark.parametrize("producer", [None, "12.5"])
def test_an_older_wrapper_is_compared_on_the_same_toolkit(compared, producer):
    def side(pin, ending_on_13):
        return [
            result("a", *ending, toolkit, producer=producer or toolkit, pins={"cuda-core": pin})
            for toolkit, ending in (("12.9", CRASH), ("13.5", ending_on_13))
        ]

    assert changes(compared(side("1.3.1", PASS), side("1.2.2", CRASH))) == ["regressed"]


def test_findings_are_ordered_by_grade_and_a_poor_message_alone_is_safe(compared):
    def known(case, grade, fault):
        noisy = (Failure(check="silent", wanted="leave stderr empty"),)
        return result(case, "fail", noisy, known_issue=case, grade=grade, fault=fault)

    worded = known("worded", Grade.POOR_DIAGNOSTIC, "vague")
    others = [known("a", Grade.CRASH, "one bug"), known("b", Grade.CRASH, "one bug")]
    new = [worded, *others, known("c", Grade.WRONG_CODE, "another")]
    comparison = compared([result(one.case) for one in new], new)
    assert [(one.change, one.grade, len(one.cells)) for one in comparison.findings] == [
        ("regressed", "wrong code", 1),
        ("regressed", "crash", 2),
        ("worse message", "poor diagnostic", 1),
    ]


def test_a_rule_that_a_run_of_format_1_broke_unnoticed_is_no_regression(tmp_path):
    noisy = [StepRecord(stderr="error   : Multiple definition")]
    (failure,) = reported_errors(noisy[0])
    now = write_run(tmp_path / "now", [result("a", "fail", failures=(failure,), steps=noisy)])
    for name, steps, status in (("noisy", noisy, 0), ("quiet", [StepRecord()], 1)):
        then = write_run(tmp_path / name, [result(steps=steps, format=1)])
        found, sentence = compare(join(then, now)).verdict()
        assert found == status and not sentence.startswith("Safe:")


def test_runs_from_two_platforms_are_compared(compared):
    comparison = compared([result()], [result("a", *CRASH, platform="windows-x86_64")])
    assert comparison.title == "12.9.86 on linux-x86_64 -> 12.9.86 on windows-x86_64"
    assert changes(comparison) == ["regressed"]


@pytest.mark.parametrize(("old", "status"), [(UNSUPPORTED, 1), (REJECTED, 2), (CRASH, 2)])
def test_a_user_s_case_that_fails_on_the_new_side_is_never_safe(compared, old, status):
    sides = ([result("steady"), result("a", *end, suite="s.toml")] for end in (old, REJECTED))
    assert compared(*sides).verdict()[0] == status


@pytest.mark.parametrize(
    ("toolkit", "suite", "code", "status"),
    [
        ("12.9.86", None, None, 0),
        ("12.9.86", "s.toml", None, 2),
        ("13.5.79", None, None, 2),
        ("13.5.79", None, "INTERNAL", 1),
        ("13.5.79", "s.toml", "INTERNAL", 1),
    ],
)
def test_a_change_in_this_program_s_rules_is_no_change_in_the_linker(
    tmp_path, toolkit, suite, code, status
):
    then = write_run(tmp_path / "then", [result(suite=suite), result("dropped since")])
    then.header.rules = "earlier"
    steps = [StepRecord(code=code)]
    now = [result("a", "fail", "must define f", toolkit, suite=suite, steps=steps)]
    comparison = compare(join(then, write_run(tmp_path / "now", now)))
    assert comparison.verdict()[0] == status and "Two releases" in comparison.notes[0]
