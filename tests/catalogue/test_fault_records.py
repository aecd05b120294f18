"""One record answers every question about a fault."""

import pytest

from conformance.cases import faults
from conformance.model.grade import Grade
from conformance.model.options import Options
from conformance.model.signs import shape_of


def told(release, name):
    return next((f for f in faults.present(faults.of_toolkit(release)) if f.name == name), None)


def test_a_fault_is_graded_and_told_as_it_is_on_each_release(cli):
    name = "lto-drops-function-of-native-table"
    assert told("12.0.140", name).grade == Grade.WRONG_CODE
    assert told("12.6.85", name).grade == Grade.WRONG_REFUSAL
    listed = {r.get("name"): r for r in cli("faults", "--toolkit", "12.6", "--json").records}
    assert listed[name]["grade"] == "wrong refusal" and "link then fails" in listed[name]["reason"]
    assert "though the link succeeds" in listed["prototype-mismatch-for-table"]["reason"]


@pytest.mark.parametrize(
    ("release", "options", "mixed", "met"),
    [
        ("13.2.86", {"lto": True}, True, ["cache-use-after-free"]),
        ("13.1.115", {"lto": True}, True, []),
        ("13.2.86", {"lto": True, "no_cache": True}, True, []),
        ("13.2.86", {"lto": True, "incremental": True}, False, []),
        ("13.3.33", {"lto": True, "incremental": True}, False, ["cache-use-after-free"]),
        ("13.3.33", {}, True, []),
        ("12.1.105", {"lto": True, "kernels_used": ["k"]}, False, ["kernels-used-crash"]),
        ("12.2.140", {"lto": True, "opt_level": 0}, False, ["opt-level-fails-lto"]),
    ],
)
def test_a_shape_meets_a_fault_on_the_releases_that_have_it(release, options, mixed, met):
    found = faults.met_by_shape(shape_of(Options(**options), mixed), {"nvjitlink": release})
    assert [fault.name for fault in found] == met and all(fault.cure for fault in found)


def test_every_wrong_code_fault_has_a_cure():
    wrong = (issue for issue in faults.built_in() if issue.grade == Grade.WRONG_CODE)
    assert [issue.origin for issue in wrong if not issue.cure] == []


def test_a_fault_that_no_gpu_has_shown_names_its_wrong_instruction():
    assert [one.origin for one in faults.built_in() if one.emulated and not one.instruction] == []


def test_a_wrong_value_is_put_down_to_a_fault_only_by_its_code_and_its_releases():
    clamp = ["VIMNMX.RELU R0, P0, R2, R3, PT"]
    old, bad, new = map(faults.of_toolkit, ("12.6.85", "12.9.86", "13.5.79"))
    assert [fault.name for fault in faults.fitting(clamp, bad, [new])] == ["clamp-then-compare"]
    assert faults.fitting(clamp, bad, [old]) == faults.fitting(["EXIT"], bad, [new]) == []


def test_a_report_has_the_program_the_instruction_the_releases_and_the_cure(cli, tmp_path):
    name = "uniform-saturation-loses-abs"
    ran = cli("faults", "--toolkit", "13.5.79", "--fault", name, "--reports", "out", "--json")
    assert (ran.returncode, ran.records[-1]["verdict"]) == (0, "Wrote 1 of 1 reports for 13.5.79.")
    report = (tmp_path / ran.records[0]["path"]).read_text()
    parts = ["vabsdiff2.u32", "must become 7", "from an emulator", "UI2I", "12.8.61-13.5.79"]
    assert [part for part in (*parts, "Leave out .sat") if part not in report] == []
    assert "UI2I.U16.S32.SAT" in (tmp_path / "out" / name / "listing.sass").read_text()
    assert (tmp_path / "out" / name / "README.md").is_file()
    assert cli("faults", "--toolkit", "13.5.79", "--reports", "out").returncode == 2
