import json
import shutil
from pathlib import Path

import pytest

from conformance.runs import findings, run_folder

QUICK = ("--toolkit", "13.5.79", "--routes", "1", "--without", "archives", "--json")


@pytest.fixture
def planted(tmp_path):
    info = tmp_path / "site" / "planted-1.0.dist-info"
    info.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("planted.py"), info.parent)
    entries = "drops = planted:DropsAnInput\nswaps = planted:SwapsInitialValues\n"
    (info / "entry_points.txt").write_text(f"[conformance.backends]\n{entries}")
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: planted\nVersion: 1.0\n")
    return {"PYTHONPATH": str(info.parent), "CUDA_VISIBLE_DEVICES": ""}


def found_in(ran):
    return [record for record in ran.records if record["type"] == "finding"]


@pytest.mark.parametrize(
    ("backend", "harm", "symptom"),
    [("drops", "refusal", "Undefined reference"), ("swaps", "broken rule", "holds")],
)
def test_a_planted_fault_is_one_small_finding_whose_suite_shows_it(
    cli, planted, tmp_path, backend, harm, symptom
):
    hunt = ("hunt", *QUICK, "--programs", 2, "--backend", backend, "--out", "out", "-n", 0)
    hunt += ("--focus", "modules", "--without", "as-ptx,as-nvvm")
    ran = cli(*hunt, "--range", "13.5", env=planted)
    (finding,) = found_in(ran)
    assert (ran.returncode, finding["harm"], finding["stage"]) == (1, harm, "linker")
    assert symptom in finding["symptom"] and len(finding["cells"]) == 2
    assert finding["reduced"] and finding["lines"] < 10
    assert finding["releases"] == {"13.5.79": True}
    again = ("run", "--suite", f"{finding['folder']}/suite.toml", "--toolkit", "13.5", "--backend")
    assert "1 new finding" in next(tmp_path.glob("*/summary.md")).read_text()
    assert cli(*again, backend, env=planted).returncode == 1
    assert cli(*again, "nvjitlink", env=planted).returncode == 0

    if backend != "swaps":
        return
    # What `execute` leaves behind: failures that no finding explains yet.
    shutil.rmtree(tmp_path / "out" / "findings")
    resumed = cli(*hunt, "--resume", env=planted)
    assert resumed.results == [] and found_in(resumed)[0]["cells"] == finding["cells"]


def test_a_sound_route_raises_no_alarm_and_shards_and_resumes(cli, tmp_path):
    hunt = ("hunt", *QUICK, "--programs", 4, "--shard", "2/2", "--out", "out")
    ran = cli(*hunt, "-n", 2, env={"CUDA_VISIBLE_DEVICES": ""})
    assert ran.returncode == 0 and not found_in(ran)
    assert sorted(result["case"].split("/")[1] for result in ran.results) == ["0.1", "0.3"]
    assert all(result["steps"][0]["launches"] for result in ran.results)

    results = tmp_path / "out" / "results.jsonl"
    header, kept, lost, _ = results.read_text().splitlines(keepends=True)
    results.write_text(header + kept + lost[:100])
    assert cli(*hunt, "--resume", "--seed", 1).returncode == 2
    resumed = cli(*hunt, "--resume", "-n", 0)
    assert [result["cell"] for result in resumed.results] == [json.loads(lost)["cell"]]
    assert resumed.returncode == 0 and run_folder.read(results).shortfall is None


def test_a_hunt_that_checked_no_value_does_not_pass(cli):
    hunt = ("hunt", "--toolkit", "12.9.86", "--arch", "sm_70", "--routes", 1, "--programs", 1)
    ran = cli(*hunt, "--without", "as-ptx,ptx", "-n", 0, "--out", "out")
    assert ran.returncode == 2 and "No value was checked" in ran.stdout


def test_a_hunt_against_the_clock_is_whole_where_it_ends(cli, tmp_path):
    ran = cli("hunt", *QUICK, "--seconds", 0.2, "--out", "out", "-n", 0)
    assert ran.returncode == 0 and ran.records[-1]["programs"] == len(ran.results) >= 1
    assert run_folder.read(tmp_path / "out").shortfall is None


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--without", "paked"], "did you mean 'packed'"),
        (["--without", "loops", "--focus", "loops"], "both"),
        (["--without", "as-cuda", "--focus", "structs"], "no language"),
        (["--meet", "packed-reslt"], "did you mean 'packed-result'"),
        (["--seconds", "0"], "above 0"),
        (["--resume"], "--out"),
        (["--range", "12.7"], "12.7"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(cli, tmp_path, flags, message):
    ran = cli("hunt", *flags)
    assert ran.returncode == 2 and message in ran.stderr
    assert not (tmp_path / "reports").exists()


def test_a_damaged_or_later_finding_is_refused(tmp_path):
    record = tmp_path / "findings" / "one" / "finding.json"
    record.parent.mkdir(parents=True)
    for text, message in [("[1", "damaged"), ("[]", "damaged"), ('{"format": 2}', "upgrade")]:
        record.write_text(text)
        with pytest.raises(findings.UsageError, match=message):
            findings.read_all(tmp_path)
