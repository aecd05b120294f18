from dataclasses import replace

import pytest

from conformance.model.conditions import Cache, Conditions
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
    assert classify(replace(KNOWN, **result), [replace(ISSUE, **issue)])[0] == status
