"""What a suite file can say."""

import pickle
import re
import shlex
import shutil
from pathlib import Path

import pytest

from conformance import checks
from conformance.binaries import limits
from conformance.model.kinds import Kind
from conformance.reporting.rerun import rerun_command
from conformance.runs.run_folder import Header

EVERYTHING = Path(__file__).with_name("everything.toml").read_text()
MANUAL = Path(__file__).parents[2] / "docs/suites.md"
BUMP_IR = """target triple = "nvptx64-nvidia-cuda"
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
define i32 @bump(i32 %x) {
  %y = add i32 %x, 7
  ret i32 %y
}
@llvm.used = appending global [1 x i8*] [i8* bitcast (i32 (i32)* @bump to i8*)],
    section "llvm.metadata"
!nvvmir.version = !{!0}
!0 = !{i32 2, i32 0}
"""


def load_everything(load, folder):
    (folder / "bump.ll").write_text(BUMP_IR)
    (folder / "bump.py").write_text("def bump(x):\n    return 3 * x + 7\n")
    return load(EVERYTHING)


def test_every_part_works_from_the_pickled_cases_alone(load, run, tmp_path):
    sent = pickle.dumps(load_everything(load, tmp_path))
    for path in tmp_path.iterdir():
        path.unlink()
    results = run(pickle.loads(sent), "13.5")
    if not shutil.which("g++"):
        assert results.pop().outcome == "unsupported"
    assert {r.case: r.reason for r in results if r.outcome != "pass"} == {}


def test_every_kind_of_check_has_a_key(load, tmp_path):
    steps = [step for case in load_everything(load, tmp_path).cases for step in case.steps]
    assert {check.key for s in steps for check in s.checks} == set(checks.KEYS)


def test_the_manual_names_every_key():
    from conformance.suites import definitions, inputs

    named = set(re.findall(r"`\[*(?:case\.)?(\w+)", MANUAL.read_text()))
    assert {*definitions._KEYS, *checks.KEYS, *inputs._KEYS} <= named


def test_a_wrong_expectation_fails(load, run):
    suite = load('[[case]]\nid="a"\ninputs=["kernel.ptx","bump.cubin"]\nexpect.omits="bump"')
    (result,) = run(suite)
    assert (result.outcome, result.signature) == ("fail", "must omit bump")


def test_a_matrix_gives_a_case_for_each_combination(load):
    cases = load("""
        [[case]]
        id = "m"
        inputs = ["kernel.cu"]
        arch = [80, "9.0"]
        matrix = { lto = [true, false], kernels-used = [["a", "b"]] }
    """).cases
    assert [(c.id, c.arch, c.steps[0].options.lto, c.steps[0].inputs[0].kind) for c in cases] == [
        ("m/lto=true/kernels_used=a,b/arch=sm_80", "sm_80", True, Kind.LTOIR),
        ("m/lto=true/kernels_used=a,b/arch=sm_90", "sm_90", True, Kind.LTOIR),
        ("m/lto=false/kernels_used=a,b/arch=sm_80", "sm_80", False, Kind.PTX),
        ("m/lto=false/kernels_used=a,b/arch=sm_90", "sm_90", False, Kind.PTX),
    ]


def test_inner_tables_override_outer_ones_key_by_key(load):
    (case,) = load("""
        record_ptx = false
        [defaults]
        inputs = "kernel.ptx"
        options = { prec-div = true, ftz = true, fma = true, opt_level = 0 }
        [[case]]
        id = "a"
        options = { prec_div = false }
        matrix = { ftz = [false], opt_level = [1] }
        step = [{ options.opt_level = 3 }]
    """).cases
    wanted = {"prec_div": False, "ftz": False, "fma": True, "opt_level": 3}
    assert (case.steps[0].options.given(), case.record_ptx) == (wanted, False)


def test_an_arch_among_the_options_holds_for_the_compilers_too(load, run):
    (result,) = run(load('[[case]]\nid="a"\ninputs=["kernel.cu","func.cu"]\noptions.arch=80'))
    assert (result.outcome, result.arch) == ("pass", "sm_80")


def test_globs_are_sorted_and_a_files_own_name_is_no_glob(load, tmp_path):
    (tmp_path / "deep/er").mkdir(parents=True)
    for name in ("deep/er/b.ptx", "deep/a.ptx", "k[1].ptx"):
        shutil.copy(tmp_path / "kernel.ptx", tmp_path / name)
    (case,) = load("[[case]]\nid='a'\ninputs=['deep/**/*.ptx', 'k[1].ptx', 'deep\\a.ptx']").cases
    assert [item.name for item in case.steps[0].inputs] == ["a.ptx", "b.ptx", "k[1].ptx", "a.ptx"]


def test_include_paths_start_from_the_suite_file(load, run, tmp_path):
    for folder, text in {"one": "#include <two.h>", "two": "#define K FROM_FLAG"}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / f"{folder}.h").write_text(text)
    (tmp_path / "k.cu").write_text("#include <one.h>\n__global__ void K() {}")
    suite = load("""
        [[case]]
        id = "a"
        inputs = ["k.cu"]
        compile = { include = "one", flags = ["-I", "two", "-DFROM_FLAG=named"] }
        expect.defines = "_Z5namedv"
    """)
    assert run(suite)[0].outcome == "pass"


@pytest.mark.parametrize(("name", "kernel"), [("<k.h>", "on_the_path"), ('"k.h"', "beside")])
@pytest.mark.parametrize("toolkit", ["12.0", "13.5"])
@pytest.mark.parametrize("home", ["src", "."])
def test_only_quotes_prefer_the_header_beside_a_source(
    load, run, tmp_path, name, kernel, toolkit, home
):
    for folder, definition in ((home, "beside"), ("inc", "on_the_path")):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "k.h").write_text(f"#define K {definition}")
    (tmp_path / home / "k.cu").write_text(f'#include {name}\nextern "C" __global__ void K() {{}}')
    suite = load(f'[[case]]\nid="a"\ninputs="{home}/k.cu"\ncompile.include="inc"')
    assert run(suite, toolkit)[0].steps[0].defined == [kernel]


def test_the_rerun_command_finds_a_case_that_lists_architectures(load, run, cli):
    first, _ = run(load('[[case]]\nid="a"\ninputs=["kernel.cu", "func.cu"]\narch=[80, 90]'))
    again = cli(*shlex.split(rerun_command(first, Header()))[1:], "--json")
    assert first.cell in [result["cell"] for result in again.results], again.stderr


def test_known_issues_cover_a_matrix_whole_or_in_part(load, run):
    issue = 'versions.nvjitlink="*"\noutcome="fail"\nsignature="rejected with INTERNAL"\nreason="r"'
    cases = "".join(f'[[case]]\nid="{n}"\ninputs="kernel.cu"\narch=[80, 90]\n' for n in "ab")
    results = run(load(f'{cases}[[issue]]\ncase=["a", "b/arch=sm_80"]\n{issue}'))
    assert [result.status for result in results] == ["expected"] * 3 + ["new"]


def test_cases_share_the_bytes_of_a_file_that_is_read_once(load, monkeypatch):
    read, read_file = [], limits.read_file
    monkeypatch.setattr(limits, "read_file", lambda path: read.append(path) or read_file(path))
    cases = load("".join(f'[[case]]\nid="c{n}"\ninputs=["kernel.ptx"]\n' for n in range(500))).cases
    assert [path.name for path in read] == ["suite.toml", "kernel.ptx"]
    assert len({id(case.steps[0].inputs[0]) for case in cases}) == 1
