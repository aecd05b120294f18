"""`findings1` is a finding of a real hunt. Never edit it; a new format gets a new folder."""

import json
from pathlib import Path

from conformance.model.plain import to_plain
from conformance.runs import findings
from conformance.suites import reader

STORED = Path(__file__).with_name("findings1")


def test_a_finding_of_format_1_opens_whole_with_its_program():
    (finding,) = findings.read_all(STORED)
    stored = json.loads((finding.folder(STORED) / "finding.json").read_text())
    assert stored.items() <= to_plain(finding).items()
    (source,) = finding.folder(STORED).glob("module*")
    assert "max(max(x0, -x1), x2)" in source.read_text()
    (case,) = reader.load(finding.folder(STORED) / "suite.toml").cases
    assert case.steps[0].launches[0].arguments[0].expect == (0, 2, 536870912, 32769)
