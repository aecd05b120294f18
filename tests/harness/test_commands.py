import hashlib
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from conformance.worker.gpu import find_gpu

LTO = ("kernel.cu", "func.cu", "--option", "lto=true")
ONE_CASE = ("run", "--toolkit", "13.5", "--case", "lto/inlines-across-modules")
without_gpu = pytest.mark.skipif(find_gpu() is not None, reason="is about a host without a GPU")


def test_link_finds_the_crash_of_12_1(cli, sources):
    ran = cli("link", *LTO, "--option", "kernels_used=entry", "--toolkit", "12.0..12.2", "--json")
    assert ran.returncode == 1
    assert [
        tuple(r["steps"][0][key] for key in ("result", "call", "code")) for r in ran.records
    ] == [
        ("linked", None, None),
        ("crashed", "nvJitLinkComplete", "SIGSEGV"),
        ("linked", None, None),
    ]
    assert re.fullmatch(r"lib\S+\+0x[0-9a-f]+", ran.records[1]["steps"][0]["fault"])


def test_link_prints_equal_behaviour_as_ranges(cli, sources):
    ran = cli("link", "kernel.cu", "func.cu", "func2.cu", "--toolkit", "12.0..12.2,12.5,12.6,13.5")
    lines = [line for line in ran.stdout.splitlines() if not line.startswith(" ")]
    assert ran.returncode == 1
    assert lines == [
        "12.0-12.2, 12.5 rejected in nvJitLinkAddData with INVALID_INPUT",
        "12.6, 13.5 linked, but must not succeed after it reports an error",
    ]


@pytest.mark.parametrize(("toolkit", "status"), [("12.9", 1), ("13.5", 0)])
def test_a_raw_flag_goes_to_the_linker(cli, sources, toolkit, status):
    ran = cli("link", *LTO, "--flag=-nvvm-latest", "--toolkit", toolkit, "--json")
    assert ran.returncode == status
    assert ran.results[0]["steps"][0]["code"] == ("UNRECOGNIZED_OPTION" if status else None)


def test_link_writes_its_output_but_never_over_an_input(cli, sources):
    assert (
        cli("link", *LTO, "--toolkit", "13.5", "--output", "ptx", "-o", "out.ptx").returncode == 0
    )
    assert ".entry entry" in (sources / "out.ptx").read_text()
    assert "overwrite the input" in cli("link", *LTO, "--toolkit", "13.5", "-o", "func.cu").stderr


def test_a_run_folder_is_complete_and_true(cli, tmp_path, stored):
    ran = cli(*ONE_CASE, "--backend", "nvjitlink", "--arch", "80", "--out", "run")
    assert ran.returncode == 0
    (result,) = stored(tmp_path / "run")
    (step,) = result["steps"]
    assert result["case"] == "lto/inlines-across-modules/arch=sm_80"
    assert ".target sm_80" in (tmp_path / "run" / step["artifacts"]["ptx"]).read_text()
    assert step["defined"] == ["entry"] and step["phases"]["nvJitLinkComplete"] > 0
    library = result["libraries"]["nvjitlink"]
    assert library["version"] == result["toolkit"]
    assert library["sha256"] == hashlib.sha256(Path(library["path"]).read_bytes()).hexdigest()
    assert ElementTree.parse(tmp_path / "run/junit.xml").find("testsuite").get("tests") == "1"
    assert "All as expected" in (tmp_path / "run/summary.md").read_text()


def test_the_parent_never_loads_a_vendor_library(sources):
    script = (
        "import conformance; conformance.link(['kernel.cu', 'func.cu'], toolkit='13.5');"
        "print(open('/proc/self/maps').read())"
    )
    maps = subprocess.check_output([sys.executable, "-c", script], cwd=sources, text=True)
    assert "libc" in maps and not re.search("libnv|libcuda", maps)


@without_gpu
def test_one_command_runs_both_majors_and_says_what_it_could_not(cli):
    ran = cli(*ONE_CASE, "--toolkit", "12.9", "--json")
    outcomes = {(r["backend"], r["toolkit"][:2]): (r["outcome"], r["reason"]) for r in ran.results}
    assert ran.returncode == 0
    for backend in ("nvjitlink", "cuda-bindings", "cuda-core", "numba"):
        assert outcomes[backend, "12"] == outcomes[backend, "13"] == ("pass", "")
    for backend in ("culink", "cuda-bindings-culink", "cuda-core-culink"):
        assert outcomes[backend, "dr"] == ("unsupported", "no driver")
    (built_in,) = [result for result in ran.results if result["backend"] == "pynvjitlink"]
    assert built_in["toolkit"] == "12.9.86" and "placeholder libcuda" in built_in["notes"][0]


def test_a_wrapper_can_be_pinned_and_shows_its_own_defect(cli, sources):
    pins = ("--with", "cuda-core==1.2.2", "--with", "cuda-core==1.3.1")
    ran = cli(
        "link",
        *LTO,
        "--option",
        "ftz=true",
        "--toolkit",
        "13.5",
        "--backend",
        "cuda-core",
        *pins,
        "--json",
    )
    seen = {
        r["versions"]["cuda-core"]: (r["outcome"], r["steps"][0]["flags"][-1]) for r in ran.results
    }
    assert seen == {"1.2.2": ("fail", "-ftz=true"), "1.3.1": ("pass", "-ftz=1")}


def test_what_a_backend_cannot_express_is_never_a_pass(cli, sources):
    ran = cli(
        "link", *LTO, "--option", "ftz=true", "--toolkit", "13.5", "--backend", "numba", "--json"
    )
    assert ran.returncode == 2
    assert ran.results[0]["reason"] == "numba cannot express the option ftz"


@without_gpu
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--require", "gpu"], "a GPU is required"),
        (
            ["--backend", "culink", "--require", "culink"],
            "culink is required, but did not run: no driver",
        ),
        (["--cache", "cold"], "Nothing was run"),
        (["--arch", "native"], "needs a GPU"),
    ],
)
def test_a_missing_gpu_can_fail_the_run(cli, flags, message):
    ran = cli(*ONE_CASE, "--backend", "nvjitlink", *flags)
    assert ran.returncode == 2 and message in ran.stdout + ran.stderr


@without_gpu
def test_a_case_for_the_native_architecture_is_unsupported_and_the_run_goes_on(cli):
    cases = ("--case", "driver/target/from-the-context", "--backend", "culink,nvjitlink")
    ran = cli(*ONE_CASE, *cases, "--json")
    assert ran.returncode == 0
    assert sorted(result["outcome"] for result in ran.results) == ["pass", *["unsupported"] * 2]


def test_auto_uses_even_the_oldest_nvjitlink(cli, sources):
    ran = cli("link", "kernel.cu", "func.cu", "--backend", "auto", "--toolkit", "12.2", "--json")
    assert [(result["toolkit"], result["outcome"]) for result in ran.results] == [
        ("12.2.140", "pass")
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--toolkit", "12.7"], "did you mean '12."),
        (["run", "--backend", "nvjitlnk"], "did you mean 'nvjitlink'"),
        (["run", "-k", "incremantal"], "did you mean 'incremental'"),
        (["run", "--case", "lto/inlines"], "did you mean 'lto/"),
        (["run", "--with", "cuda-cor==1.0"], "did you mean 'cuda-core'"),
        (["run", "--shard", "4/3"], "from 1 to N"),
        (["run", "--repeat", "0"], "must be above 0"),
        (
            ["run", "--toolkit", "13.5", "--backend", "nvjitlink", "-k", "driver/"],
            "none of the selected",
        ),
        (["link", "kernal.cu"], "did you mean kernel.cu"),
        (["link", "kernel.cu", "--option", "ltoo=1"], "did you mean 'lto'"),
        (["link", "kernel.cu", "--arch", "hopper"], "like 'sm_90'"),
        (["link"], "name the files"),
        (["execute", "nowhere"], "is not a run folder"),
    ],
)
def test_a_mistake_gives_one_message(cli, sources, arguments, message):
    ran = cli(*arguments)
    assert (ran.returncode, ran.stdout) == (2, "")
    assert message in ran.stderr and len(ran.stderr.splitlines()) == 1
    assert not (sources / "reports").exists()


def test_drafted_issues_make_a_run_green_once_they_have_reasons(cli, sources):
    (sources / "suite.toml").write_text(
        '[[case]]\nid = "twice"\ninputs = ["kernel.cu", "func.cu", "func2.cu"]\n'
        'expect = { result = "rejected" }\n'
    )
    command = (
        "run",
        "--suite",
        "suite.toml",
        "--backend",
        "nvjitlink",
        "--toolkit",
        "12.5,12.6,12.9",
    )
    assert cli(*command, "--out", "first").returncode == 1
    drafted = cli("draft-issues", "first").stdout
    assert 'nvjitlink = ">=12.6.85,<=12.9.86"' in drafted

    issues = sources / "issues.toml"
    for text, status, message in (
        (drafted, 2, "must not be empty"),
        (drafted.replace('reason = ""', 'reason = "accepted"'), 0, "2 known issues"),
        (drafted.replace('reason = ""', 'reason = "x"').replace("12.6.85", "12.5"), 1, "fixed"),
        (
            drafted.replace('reason = ""', 'reason = "x"').replace("twice", "thrice"),
            2,
            "unknown case",
        ),
    ):
        issues.write_text(text)
        ran = cli(*command, "--known-issues", issues)
        assert ran.returncode == status and message in ran.stdout + ran.stderr


def test_doctor_tries_a_link(cli):
    ran = cli("doctor", "--toolkit", "13.5", "--backend", "nvjitlink", "--json")
    assert [record["type"] for record in ran.records] == ["host", "backend"]
    assert ran.returncode == 0 and ran.records[1]["state"].startswith("links")


def test_a_pin_that_nothing_uses_is_pointed_out(cli, sources):
    link = ("link", *LTO, "--toolkit", "13.5", "--with", "cuda-core==1.3.1")
    assert "cuda-core==1.3.1 changed nothing" in cli(*link).stderr
    assert "changed nothing" not in cli(*link, "--backend", "cuda-core").stderr


def test_an_option_that_a_wrapper_offers_only_with_newer_linkers_is_unsupported(cli, sources):
    link = ("link", "kernel.cu", "--option", "incremental=true", "--backend", "cuda-core")
    old, new = cli(*link, "--toolkit", "13.0", "--toolkit", "13.5", "--json").results
    assert (old["outcome"], new["outcome"]) == ("unsupported", "pass")
    assert old["reason"] == "cuda-core needs nvjitlink >=13.2 for the option incremental"


@without_gpu
def test_a_wrapper_that_needs_a_driver_is_not_said_to_refuse_the_link(cli, sources):
    early = ("--backend", "cuda-core", "--with", "cuda-core==0.6.0")
    (result,) = cli("link", *LTO, "--toolkit", "13.5", *early, "--json").results
    assert result["outcome"] == "unsupported" and "needs a driver" in result["reason"]


@without_gpu
def test_the_reports_tell_of_an_unmet_requirement(cli, tmp_path):
    backends = ("--backend", "nvjitlink", "--backend", "culink")
    assert cli(*ONE_CASE, *backends, "--require", "culink", "--out", "run").returncode == 2
    assert "culink is required" in (tmp_path / "run/summary.md").read_text()
    assert ElementTree.parse(tmp_path / "run/junit.xml").find("testsuite").get("errors") == "1"


def test_the_reports_of_a_lone_results_file_get_a_folder_of_their_own(cli, tmp_path):
    assert cli(*ONE_CASE, "--backend", "nvjitlink", "--out", "run").returncode == 0
    (tmp_path / "run/results.jsonl").rename(tmp_path / "kept.jsonl")
    (tmp_path / "summary.md").write_text("mine")
    assert cli("report", "kept.jsonl").returncode == 0
    assert (tmp_path / "summary.md").read_text() == "mine"
    assert len(list(tmp_path.glob("reports/*/report.html"))) == 1


def test_link_writes_no_cubin_into_a_file_named_as_ptx(cli, sources):
    ran = cli("link", *LTO, "--toolkit", "13.5", "-o", "out.ptx")
    assert ran.returncode == 2 and "--output ptx" in ran.stderr
    assert not (sources / "out.ptx").exists()


def test_a_run_shows_the_hint_of_a_refusal(cli, sources):
    (sources / "suite.toml").write_text(
        '[[case]]\nid = "a"\ninputs = ["kernel.cu"]\ncompile.as = "ltoir"\n'
    )
    ran = cli("run", "--suite", "suite.toml", "--toolkit", "13.5", "--backend", "nvjitlink")
    assert ran.returncode == 1 and re.search("hint: .*lto", ran.stdout)


def test_a_run_that_was_cut_short_is_offered_for_resuming(cli, tmp_path):
    command = (*ONE_CASE, "--backend", "nvjitlink", "--out", "run")
    assert cli(*command).returncode == 0 and "--resume" not in cli(*command).stderr
    results = tmp_path / "run/results.jsonl"
    results.write_text(results.read_text().splitlines(keepends=True)[0])
    assert "pass --resume" in cli(*command).stderr
