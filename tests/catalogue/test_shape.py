import pickle
from collections import defaultdict
from dataclasses import replace

from conformance.cases import selection
from conformance.model.digest import digest

CATALOGUE = selection.gather()


def test_size():
    assert len(CATALOGUE.cases) >= 300
    assert sum(any(step.launches for step in case.steps) for case in CATALOGUE.cases) >= 60


def test_every_case_states_its_rule_and_source():
    assert [
        case.id for case in CATALOGUE.cases if not (case.rule.endswith(".") and case.source)
    ] == []


def test_no_case_settles_for_a_successful_return():
    bare = [
        case.id
        for case in CATALOGUE.cases
        if not any(
            s.checks or s.observes or s.launches or s.result == "rejected" for s in case.steps
        )
    ]
    assert bare == []


def test_no_two_cases_are_the_same():
    alike = defaultdict(list)
    for case in CATALOGUE.cases:
        alike[digest(replace(case, id="", rule="", source=""))].append(case.id)
    assert [ids for ids in alike.values() if len(ids) > 1] == []


def test_cases_can_travel_to_another_machine():
    assert digest(pickle.loads(pickle.dumps(CATALOGUE.cases))) == digest(CATALOGUE.cases)


def test_no_known_issue_is_a_blanket():
    for issue in CATALOGUE.known_issues:
        assert all(
            pattern.count("/") >= 1 and not pattern.startswith("*") for pattern in issue.cases
        )
        assert "*" not in issue.versions.values(), issue.origin
