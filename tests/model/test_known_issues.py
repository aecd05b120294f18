from dataclasses import replace

import pytest

from conformance.model.conditions import Cache, Conditions
from conformance.model.failure import Failure
from conformance.model.grade import Grade
from conformance.model.known import KnownIssue, classify
from conformance.model.result import Attempt, Outcome, Result

ISSUE = KnownIssue(
    cases=("symbols/*",),
    versions={"nvjitlink": ">=12.6,<13"},
    outcome=Outcome.FAIL,
    signatures=("rejected with INTERNAL",),
    reason="why",
)
KNOWN = Result(
    cell="c",
    case="symbols/weak",
    backend="nvjitlink",
    toolkit="12.9.86",
    versions={"nvjitlink": "12.9.86"},
    outcome=Outcome.FAIL,
    signature="rejected with INTERNAL",
)
PASSED = {"outcome": Outcome.PASS, "signature": ""}
MIXED = [Attempt(Outcome.PASS), Attempt(KNOWN.outcome, KNOWN.signature)]


@pytest.mark.parametrize(
    ("result", "issue", "status"),
    [
        ({}, {}, "expected"),
        ({"case": "symbols/weak/arch=sm_80"}, {"cases": ("symbols/weak",)}, "expected"),
        (PASSED, {}, "fixed"),
        (PASSED, {"intermittent": True}, "expected"),
        ({"outcome": Outcome.CRASH}, {}, "changed"),
        ({"signature": "rejected with INTERNAL; must define entry"}, {}, "changed"),
        ({"case": "lto/weak"}, {}, "new"),
        ({"versions": {"nvjitlink": "13.0.88"}}, {}, "new"),
        ({"versions": {"driver": "12.9"}}, {}, "new"),
        ({}, {"backends": ("numba",)}, "new"),
        (PASSED, {"except_backends": ("nvjitlink",)}, "expected"),
        ({}, {"cache": ("cold",)}, "new"),
        ({"conditions": Conditions(cache=Cache.COLD)}, {"cache": ("cold",)}, "expected"),
        ({}, {"poison": True}, "new"),
        ({}, {"platforms": ("windows-*",)}, "new"),
        ({"platform": "windows-x86_64"}, {"platforms": ("windows-*",)}, "expected"),
        (PASSED, {"executed": True}, "expected"),
        ({"attempts": [Attempt(Outcome.PASS)] * 3}, {}, "expected"),  # it failed when launched
        ({"attempts": MIXED}, {}, "flaky"),
        ({"attempts": MIXED}, {"intermittent": True}, "expected"),
        ({"attempts": [*MIXED, Attempt(Outcome.CRASH)]}, {"intermittent": True}, "flaky"),
        ({"outcome": Outcome.UNSUPPORTED}, {}, "expected"),
        ({"outcome": Outcome.ERROR}, {}, "new"),
    ],
)
def test_status(result, issue, status):
    result = replace(KNOWN, **result)
    classify(result, [replace(ISSUE, **issue)])
    assert result.status == status


@pytest.mark.parametrize(
    ("changes", "grade"),
    [({}, Grade.POOR_DIAGNOSTIC), (PASSED, Grade.POOR_DIAGNOSTIC), ({"outcome": "crash"}, None)],
)
def test_only_the_foreseen_ending_earns_the_grade(changes, grade):
    result = replace(KNOWN, **changes)
    result.outcome = Outcome(result.outcome)
    classify(result, [replace(ISSUE, grade=Grade.POOR_DIAGNOSTIC, fault="terse")])
    assert (result.known_issue, result.grade) == ("why", grade)
    assert result.fault == ("terse" if grade else "")


def test_the_gravest_of_two_explanations_is_taken():
    result = replace(KNOWN)
    classify(result, [replace(ISSUE, grade=grade) for grade in (Grade.MISUSE, Grade.WRONG_CODE)])
    assert result.grade == Grade.WRONG_CODE


def test_the_signature_of_a_crash_does_not_excuse_an_earlier_failure():
    known = KnownIssue(
        cases=("a",),
        versions={},
        outcome=Outcome.CRASH,
        signatures=("step 2: crashed",),
        reason="r",
    )
    crash, earlier = Failure(check="crash", step=2), Failure(check="defines")
    assert known.explains(Outcome.CRASH, "step 2: crashed", [crash])
    assert not known.explains(Outcome.CRASH, "step 2: crashed", [earlier, crash])
