"""Upgrades that are broken or untested, on real releases. None of them is safe."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from conformance.binaries import cubin, fixtures
from conformance.runs import run_folder

HERE = Path(__file__).parent
CLAMP = (HERE / "clamp-then-compare/k.cu").read_text()


@pytest.fixture
def upgrade(cli, tmp_path):
    def run(folder, *arguments):
        if folder:
            shutil.copytree(HERE / folder, tmp_path, dirs_exist_ok=True)
        flags = ("--suite", "suite.toml", "--out", "out", "--overwrite", "--no-timing", "--json")
        ran = cli("upgrade", *arguments, *flags)
        findings = [record for record in ran.records if record["type"] == "finding"]
        grave = [one for one in findings if one["change"] != "output changed"]
        return ran.returncode, ran.records[-1], grave

    return run


def write_suite(folder, case, **sources):
    (folder / "suite.toml").write_text(f'[[case]]\nid = "mine"\n{case}')
    for name, text in sources.items():
        (folder / f"{name}.cu").write_text(text)


def test_one_check_fixed_does_not_pay_for_another_broken(upgrade):
    status, _, (finding,) = upgrade("one-fixed-one-broken", "12.4", "12.9")
    assert (status, finding["change"]) == (1, "regressed")
    assert finding["cause"] == "linked, but must be rejected"


def test_a_link_that_prints_an_error_is_no_fix(upgrade):
    status, _, (finding,) = upgrade("error-printed-yet-linked", "12.5", "12.9")
    assert status == 1 and "Prototype doesn't match" in finding["cells"][0]["detail"]


def test_a_source_that_compiles_no_more_is_a_regression(upgrade):
    status, _, (regressed, unjudged) = upgrade("compiles-no-more", "12.9", "13.5")
    assert (status, regressed["change"]) == (1, "regressed")
    assert (
        regressed["cause"].startswith("cub_max.cu did not compile") and "Max" in regressed["cause"]
    )
    assert unjudged["cause"].startswith("error on both sides: never.cu did not compile")


def test_so_is_an_architecture_that_the_compiler_drops(upgrade, tmp_path):
    write_suite(tmp_path, 'inputs = "k.cu"\narch = "sm_70"', k=CLAMP)
    status, _, (finding,) = upgrade(None, "12.9", "13.5")
    assert (status, finding["change"]) == (1, "regressed") and "sm_70" in finding["cause"]


def test_cases_that_never_ran_are_named(upgrade):
    status, summary, (finding,) = upgrade("never-ran", "12.6", "12.9")
    assert (status, summary["safe"], len(finding["cells"])) == (2, False, 3)
    assert finding["cause"].startswith("ran on neither side") and "nvcc" in finding["cause"]


@pytest.mark.parametrize(
    ("case", "flags", "words"),
    [
        ('inputs = "kernel.cu"', (), "1 cell could not be judged"),
        ('inputs = "func.cu"', ("--max-growth", "registers=0"), "nothing to measure"),
        (
            'inputs = "func.cu"\n[[case]]\nid = "n"\ninputs = []\nbackends = "numba"',
            (),
            "n is about",
        ),
    ],
    ids=["links on neither side", "no kernel to measure", "no backend for the case"],
)
def test_what_was_not_tried_cannot_be_told(upgrade, sources, case, flags, words):
    write_suite(sources, case)
    status, summary, _ = upgrade(None, "12.9", "13.5", *flags)
    assert (
        status == 2 and summary["verdict"].startswith("Cannot tell") and words in summary["verdict"]
    )


def test_skipped_launches_qualify_the_headline_in_every_output(upgrade, cli, tmp_path):
    assert cli("init", ".").returncode == 0
    (tmp_path / "conformance.toml").rename(tmp_path / "suite.toml")
    scale = tmp_path / "scale.cu"
    scale.write_text(scale.read_text().replace("FACTOR", "tex1Dfetch<float>(1ull, 0)"))
    status, summary, _ = upgrade(None, "12.9", "13.5", "--allow=values", "-k", "example/links")
    if summary["reach"]["launched"]:
        pytest.skip("this host has a GPU")
    words = "the values of 2 cells were not checked"
    assert (status, summary["complete"]) == (0, False)
    assert summary["verdict"].startswith("Safe only as far as checked")
    assert words in summary["verdict"] and words in (tmp_path / "out/summary.md").read_text()
    skipped = ElementTree.parse(tmp_path / "out/junit.xml").findall(".//skipped")
    assert [one.get("message") for one in skipped] == [words]
    assert words in cli("diff", "out/old", "out/new").stdout
    assert words in cli("report", "out/new").stdout
    assert cli("diff", "out/old", "out/new", "--require", "values").returncode == 2
    assert cli("diff", "out/old", "out/new", "--require=compile", "--allow=values").returncode == 0


def test_prebuilt_inputs_test_no_compiler(upgrade, tmp_path):
    for name in ("kernel", "bump"):
        shutil.copy(fixtures.path(f"objects/{name}-12.0.ptx"), tmp_path)
    write_suite(tmp_path, 'inputs = "*.ptx"')
    status, summary, _ = upgrade(None, "12.9", "13.5")
    assert status == 0 and "no compiler was tested" in summary["verdict"]
    assert upgrade(None, "12.9", "13.5", "--require", "compile")[0] == 2
    assert "the same release" in upgrade(None, "13.5", "13.5")[1]["verdict"]


def test_the_clamp_is_not_safe_without_a_gpu(upgrade):
    assert upgrade("clamp-then-compare", "12.4", "12.5")[0] == 1


def test_a_kernel_that_is_gone_is_a_regression_though_no_check_names_it(upgrade, tmp_path):
    source = "#if __CUDACC_VER_MAJOR__ < 13\n__global__ void goes() {}\n#endif"
    write_suite(tmp_path, 'inputs = "k.cu"', k=source)
    status, _, (finding,) = upgrade(None, "12.9", "13.5")
    assert (status, finding["cells"][0]["detail"]) == (1, "goes()")


def test_the_catalogue_names_the_clamp_as_wrong_code_from_its_records(cli):
    flags = ("-k", "wrong-code/clamp-then", "--no-timing", "--json", "--require", "values")
    ran = cli("upgrade", "12.4", "12.5", *flags, env={"CUDA_VISIBLE_DEVICES": ""})
    finding, reach = ran.records[0], ran.records[-1]["reach"]
    assert (ran.returncode, reach["recorded"], reach["launched"]) == (1, 2, 0)
    assert (finding["grade"], finding["fault"]) == ("wrong code", "clamp-then-compare")


def by_release(old, new):
    return f"#if __CUDACC_VER_MAJOR__ < 13\n{old}\n#else\n{new}\n#endif\n"


STAYS = 'extern "C" __global__ void entry(int *p) { *p = f(*p); }'
PLAIN = "__device__ int f(int n) { return n; }"
RECURSIVE = "__device__ __noinline__ int f(int n) { return n ? f(n / 2) ^ f(n - 1) : 1; }"
CHANGES = {
    "swapped-names": (
        by_release("__device__ int a;", "__device__ int b;") + PLAIN + STAYS,
        'expect.defines = ["a", "b"]',
        ["regressed"],
    ),
    "kernel-gone-from-ptx": (
        by_release("__global__ void other() {}", "") + PLAIN + STAYS,
        'output = "ptx"\noptions.lto = true',
        ["regressed"],
    ),
    "now-recursive": (by_release(PLAIN, RECURSIVE) + STAYS, "", ["values changed", "over limit"]),
    "excused-refusal": (
        by_release(PLAIN, "__device__ int f(int);") + STAYS,
        'expect = { result = "any", defines = "entry" }',
        [],
    ),
    "refusal-called-a-poor-message": (
        by_release(PLAIN, "__device__ int f(int);") + STAYS,
        '[[issue]]\nreason = "r"\ncases = "refusal-called-a-poor-message"\noutcome = "fail"\n'
        'versions.nvjitlink = "*"\nintermittent = true\ngrade = "poor diagnostic"\n'
        'failures = [{ check = "result" }]',
        ["regressed"],
    ),
}


def test_quiet_changes_are_found_or_admitted(upgrade, tmp_path):
    cases = [
        f'[[case]]\nid = "{n}"\ninputs = "{n}.cu"\n{keys}\n' for n, (_, keys, _) in CHANGES.items()
    ]
    (tmp_path / "suite.toml").write_text("".join(cases))
    for name, (source, _, _) in CHANGES.items():
        (tmp_path / f"{name}.cu").write_text(source)
    _, summary, findings = upgrade(None, "12.9", "13.5", "--max-growth", "stack=0")
    for name, (_, _, changes) in CHANGES.items():
        found = [f["change"] for f in findings if any(cell["case"] == name for cell in f["cells"])]
        assert found == changes, name
    gaps = {(gap["lack"], case) for gap in summary["reach"]["gaps"] for case in gap["cases"]}
    assert {("run", "excused-refusal"), ("measure", "kernel-gone-from-ptx")} <= gaps


def test_other_initial_values_are_a_change(cli, tmp_path):
    source = by_release("__device__ int t[2] = {1, 2};", "__device__ int t[2] = {1, 9};")
    write_suite(tmp_path, 'inputs = "k.cu"', k=source + "__global__ void k(int *p) { *p = t[*p]; }")
    ran = cli("upgrade", "12.9", "13.5", "--suite", "suite.toml", "--no-timing")
    assert "a variable starts with other contents" in ran.stdout


def test_a_kernel_of_numba_s_is_compiled_as_a_kernel(upgrade, tmp_path):
    upgrade("no-kernel", "12.9", "13.5")
    (result,) = run_folder.read(tmp_path / "out/new").results()
    module = cubin.read((tmp_path / "out/new" / result.steps[0].artifacts["cubin"]).read_bytes())
    assert ["axpy" in kernel for kernel in module.kernels] == [True]


def test_a_case_that_fails_on_both_sides_cannot_be_told(upgrade):
    status, _, (finding,) = upgrade("misspelt-kernel", "12.4", "12.5")
    assert (status, finding["change"]) == (2, "not judged") and "scoer" in finding["cause"]


def test_a_case_that_fails_when_it_first_runs_is_not_safe(upgrade, tmp_path):
    shutil.copytree(HERE / "left-out", tmp_path, dirs_exist_ok=True)
    (tmp_path / "fails-when-it-first-runs.toml").rename(tmp_path / "suite.toml")
    status, _, (finding,) = upgrade(None, "12.9", "13.5")
    assert (status, finding["cause"]) == (1, "now runs, and fails: must define nope")


def test_a_link_s_shape_gains_and_loses_the_fault_in_the_cache(upgrade, cli, tmp_path):
    status, _, (finding,) = upgrade("mixed-lto", "13.1", "13.5")
    assert (status, finding["change"], finding["fault"]) == (
        1,
        "fault gained",
        "cache-use-after-free",
    )
    assert "-no-cache" in finding["cause"]
    back = cli("diff", "out/new", "out/old")
    assert back.returncode == 0 and "fault lost" in back.stdout
    suite = tmp_path / "suite.toml"
    suite.write_text(suite.read_text().replace("lto = true", "lto = true, no_cache = true"))
    assert upgrade(None, "13.1", "13.5")[::2] == (0, [])


def test_a_header_that_a_capture_lacks_is_not_held_against_the_release(upgrade):
    status, _, (finding,) = upgrade("../formats/capture-4", "12.9", "13.5")
    assert (status, finding["change"]) == (2, "not judged") and "--all-headers" in finding["cause"]
