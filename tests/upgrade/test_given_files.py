"""An upgrade of files, folders and wheels that come with no suite, by command and from Python."""

import shutil
import zipfile

import pytest

import conformance
from conformance.binaries import fixtures
from conformance.cases import selection
from conformance.runs import run_folder
from conformance.suites import writer

KERNEL, BUMP = (fixtures.path(f"objects/{name}-12.0.ptx") for name in ("kernel", "bump"))
ALONE = ".version 8.0\n.target sm_{}\n.address_size 64\n.visible .entry alone() {{ ret; }}\n"
NUMBA = """from numba import cuda

@cuda.jit(device=True)
def twice(x):
    return 2 * x

@cuda.jit("void(int32[::1])")
def stated(x):
    x[0] = twice(x[0])

@cuda.jit(fastmath=True)
def lazy(x):
    x[0] = 1 / x[0]
"""


@pytest.fixture
def linked(cli, tmp_path):
    """What each case of the new side linked, and for which architecture."""

    def run(*arguments):
        ran = cli("upgrade", "12.9", "13.5", *arguments, "--no-timing", "--out=out", "--overwrite")
        assert ran.returncode == 0, ran.stdout + ran.stderr
        results = run_folder.read(tmp_path / "out/new").results()
        return {one.case: (one.steps[0].inputs, one.steps[0].cubin_arch) for one in results}

    return run


def test_a_source_is_linked_with_just_the_others_that_it_needs(linked, sources):
    (sources / "other.cu").write_text('extern "C" __global__ void entry(int *p) { *p = 1; }')
    assert linked("kernel.cu", "other.cu", "func.cu", "--option=lto") == {
        "kernel.cu": (["kernel.cu", "func.cu"], "sm_90"),
        "other.cu": (["other.cu"], "sm_90"),
    }


def test_a_cache_folder_is_checked_as_it_is(linked, tmp_path):
    for folder, arch in (("A1", 80), ("B2", "90a")):
        (tmp_path / "cache" / folder).mkdir(parents=True)
        (tmp_path / "cache" / folder / "alone.ptx").write_text(ALONE.format(arch))
        (tmp_path / "cache" / folder / "alone.cu").write_text('#include "the_library_s_own.h"')
        (tmp_path / "cache" / folder / "alone.json").write_text("{}")
    assert linked("cache") == {
        "A1/alone.ptx": (["alone.ptx"], "sm_80"),
        "B2/alone.ptx": (["alone.ptx"], "sm_90a"),
    }


def test_a_wheel_can_be_moved_to_another_architecture(linked, tmp_path):
    with zipfile.ZipFile(tmp_path / "lib-1-py3-none-any.whl", "w") as wheel:
        for path in (KERNEL, BUMP):
            wheel.write(path, f"lib/{path.name}")
    assert linked("lib-1-py3-none-any.whl", "--arch=sm_120") == {
        f"lib/{KERNEL.name}": ([KERNEL.name, BUMP.name], "sm_120")
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["empty"], "no device code to link"),
        (["k.py"], "the types of lazy are not known"),
        (["k.py", "--signature=lazy=void(f4[:])", "--signature=lasy=x"], "did you mean 'lazy'"),
        (["k.py", "--signature=lazy"], "takes NAME=TYPES"),
        (["--option=lto"], "those flags are for files"),
        ([KERNEL.name, "--arch=sm_20"], "has no code for sm_20"),
    ],
)
def test_what_cannot_be_checked_is_refused_by_name(cli, tmp_path, arguments, message):
    (tmp_path / "empty").mkdir()
    (tmp_path / "k.py").write_text(NUMBA)
    shutil.copy(KERNEL, tmp_path)
    ran = cli("upgrade", "12.9", "13.5", *arguments, "--out=out")
    assert (ran.returncode, (tmp_path / "out").exists()) == (2, False) and message in ran.stderr


def test_python_takes_ptx_as_text_and_numba_s_sources(tmp_path):
    given = [ALONE.format(80), conformance.Input(NUMBA, "k.py")]
    signatures = {"lazy": "void(float32[::1])"}
    found = conformance.upgrade("12.9", "13.5", given, signatures=signatures, out=tmp_path / "out")
    assert found and found.verdict.startswith("Safe")
    results = run_folder.read(found.folder / "new").results()
    assert [one.case for one in results] == ["input1.ptx", "k.py/stated", "k.py/lazy"]


def test_python_s_verdict_is_false_unless_it_is_safe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = conformance.upgrade("12.9", "13.5", KERNEL.read_text())
    assert (bool(found), found.status, found.findings[0]["change"]) == (False, 2, "not judged")
    assert not list(tmp_path.iterdir())


PLAIN = 'extern "C" __global__ void zero(int *x) { *x = 0; }\n'


@pytest.fixture
def upgraded(cli):
    return lambda *given: cli("upgrade", "12.9", "13.5", *given, "--no-timing")


@pytest.mark.parametrize(
    "head",
    [
        "template <class T> __global__ void",
        "template <class T, int N = (1 > 0)>\r\nstatic __global__ void __launch_bounds__(32 * (2))",
        "template <class T> /* one; two */ __launch_bounds__(64) __global__ void",
    ],
)
def test_a_template_kernel_beside_a_plain_one_is_not_passed_over(upgraded, tmp_path, head):
    (tmp_path / "k.cu").write_text(f"{PLAIN}{head} fill(T *p, int n = int(1)) {{ *p = n; }}")
    unnamed = upgraded("k.cu")
    assert unnamed.returncode == 2 and "--name-expression 'fill<int>'" in unnamed.stdout
    named = upgraded("k.cu", "--name-expression=fill<int>", "--require=values")
    assert named.returncode == 0 and "Your 2 kernels" in named.stdout


def test_a_template_that_is_commented_out_or_instantiated_is_no_gap(upgraded, tmp_path):
    fill = "template <class T> __global__ void fill(T *p) { *p = 1; }\n"
    instance = "template __global__ void fill(int *);\n"
    (tmp_path / "k.cu").write_text(f"{fill}{instance}// {fill.replace('fill', 'old')}")
    assert upgraded("k.cu", "--require=values").returncode == 0


@pytest.mark.parametrize("given", ["lib", "lib-1-py3-none-any.whl"])
def test_numba_kernels_in_a_folder_or_wheel_are_neither_run_nor_passed_over(
    upgraded, tmp_path, given
):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/alone.ptx").write_text(ALONE.format(90))
    (tmp_path / "lib/k.py").write_text(NUMBA + "raise SystemExit('it was run')")
    (tmp_path / "lib/setup.py").write_text("import numba.cuda")
    with zipfile.ZipFile(tmp_path / "lib-1-py3-none-any.whl", "w") as wheel:
        for path in (tmp_path / "lib").iterdir():
            wheel.write(path, f"lib/{path.name}")
    ran = upgraded(given)
    assert ran.returncode == 2 and "only if you name it (lib/k.py)" in ran.stdout
    assert upgraded(given, "--allow=values").returncode == 0


def test_a_numba_source_takes_along_just_the_modules_that_it_loads(cli, upgraded, tmp_path):
    device, _, kernels = NUMBA.partition('@cuda.jit("void')
    files = {
        "k.py": "from numba import cuda\nfrom parts.maths import twice\n"
        + '@cuda.jit("void' + kernels.partition("@cuda.jit(fast")[0]
        + "if __name__ == '__main__':\n    import secret\n",
        "parts/__init__.py": "",
        "parts/maths.py": "from .inner import twice",
        "parts/inner.py": device,
        "parts/unused.py": "",
        "secret.py": "",
    }  # fmt: skip
    for name, content in files.items():
        (tmp_path / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "src" / name).write_text(content)
    assert upgraded("src/k.py", "--require=values").returncode == 0
    settings = "{ function = 'stated', signature = 'void(int32[::1])' }"
    (tmp_path / "s.toml").write_text(
        f"[[case]]\nid='a'\ninputs='src/k.py'\ncompile.settings={settings}"
    )
    (case,) = selection.gather([tmp_path / "s.toml"]).cases
    (again,) = selection.gather([writer.write(case, tmp_path / "copy")]).cases
    for one in (case, again):
        assert set(one.steps[0].inputs[0].recipe.files) == {
            "parts/__init__.py", "parts/maths.py", "parts/inner.py"
        }  # fmt: skip


@pytest.mark.parametrize(
    ("start", "hint"),
    [
        ("#include <stdint.h>", "<cuda/std/cstdint>"),
        ("#include <vector>", "no host headers such as <vector>; put"),
        ("void launch() {}", "#ifndef __CUDACC_RTC__"),
        ('#include "lib/mine.h"', "--compile-flag=-I"),
    ],
)
def test_a_file_that_was_written_for_nvcc_gets_its_cure(upgraded, tmp_path, start, hint):
    (tmp_path / "k.cu").write_text(f"{start}\n{PLAIN}")
    ran = upgraded("k.cu")
    assert ran.returncode == 2 and hint in ran.stdout
