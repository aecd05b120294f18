import pytest

from conformance.model.errors import UsageError
from conformance.model.keywords import matcher
from conformance.model.versions import in_range

IDS = ["lto/weak", "lto/inline", "symbols/weak", "inputs/ptx"]


@pytest.mark.parametrize(
    ("expression", "chosen"),
    [
        ("", IDS),
        ("LTO/", ["lto/weak", "lto/inline"]),
        ("lto and not weak", ["lto/inline"]),
        ("ptx or lto and weak", ["lto/weak", "inputs/ptx"]),
        ("not (lto or weak)", ["inputs/ptx"]),
    ],
)
def test_keyword_expressions(expression, chosen):
    assert list(filter(matcher(expression), IDS)) == chosen


@pytest.mark.parametrize("expression", ["lto and", "(lto", "lto weak", "or", ")"])
def test_malformed_expressions(expression):
    with pytest.raises(UsageError, match="cannot read -k"):
        matcher(expression)


@pytest.mark.parametrize(
    ("version", "wanted", "inside"),
    [
        ("12.6.85", "<=12.6", True),
        ("12.6.85", ">12.6", False),
        ("12.6.85", "<=12.6.77", False),
        ("12.10.1", ">=12.9", True),
        ("12.1.55", "12.1", True),
        ("13.0", ">=12.4,12", False),
        ("13.0", "*", True),
    ],
)
def test_a_short_bound_stands_for_its_whole_release(version, wanted, inside):
    assert in_range(version, wanted) is inside
