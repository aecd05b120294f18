"""Capture of NVRTC and libNVVM, so that an upgrade moves the compilers too."""

import shutil
import sys

import pytest
from capture.nvrtc_program import PROLOGUE

from conformance import toolkits

SUITE = "--suite=captured/suite.toml"
REPLAY = ("run", SUITE, "--backend=nvjitlink", "--json")
NUMBA_PROGRAM = """
from numba import cuda, float32
from numba.cuda.cudadrv import driver

def double(out, x):
    out[cuda.grid(1)] = x[cuda.grid(1)] * 2

arguments = float32[::1], float32[::1]
options = dict(device=False, abi="numba", cc=(9, 0), output="ltoir", debug=True, opt=False)
linker = driver._Linker(max_registers=0, cc=(9, 0), lto=True)
linker.add_ltoir(cuda.compile(double, arguments, **options)[0], name="double")
linker.complete()
"""


def toolkit(release):
    return toolkits.resolve([release])[0]


def test_headers_from_memory_and_from_folders_that_are_gone_are_kept(
    capture, captured, replay, tmp_path
):
    done = capture("""
for value in (3, 5):
    with tempfile.TemporaryDirectory() as scratch:
        root = pathlib.Path(scratch)
        for name, text in {
            "include/lib/a.h": '#include "../b.h"', "include/b.h": f"#define A {value}",
            "src/beside.h": "#define B 7", "forced.h": "#define C 11",
        }.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        ptx = compile(
            '#include <lib/a.h>\\n#include "beside.h"\\n#include "given/d.h"\\n'
            '#include <cuda_fp16.h>\\nextern "C" __global__ void entry(int *p) { *p = A*B*C*D; }',
            *RDC, "-I", f"{root}/include", f"--pre-include={root}/forced.h",
            headers={"given/d.h": "#define D 13"}, name=f"{root}/src/unit.cu",
        )
link(ptx)
""")
    assert "an upgrade makes 1 of 1 input anew" in done.stderr
    link, other = captured()
    assert (link["inputs"][0]["compile"]["as"], other["producer"]) == ("ptx", "nvrtc")
    assert not list(tmp_path.glob("captured/**/cuda_fp16.h"))
    (tmp_path / "captured/suite.toml").write_text(
        "[[case]]".join((tmp_path / "captured/suite.toml").read_text().split("[[case]]")[:2])
    )
    assert replay("12.9").cubin == (tmp_path / "linked.cubin").read_bytes()


@pytest.mark.parametrize("place", ["'-Iinclude'", "headers={'old.h': OLD, 'new.h': NEW}"])
def test_a_header_that_was_not_read_stays_out_and_is_named_when_needed(
    capture, cli, tmp_path, place
):
    old, new = '#if __CUDACC_VER_MAJOR__ > 12\n#include "new.h"\n#endif\n', "// secret\n"
    (tmp_path / "include").mkdir()
    (tmp_path / "include/old.h").write_text(old)
    (tmp_path / "include/new.h").write_text(new)
    source = '#include "old.h"\n__global__ void k() {}'
    program = f"OLD, NEW = {old!r}, {new!r}\ncompile({source!r}, *RDC, {place})"

    capture(program)
    stored = [path for path in tmp_path.glob("captured/**/*") if path.is_file()]
    assert not any(path.name == "new.h" or b"secret" in path.read_bytes() for path in stored)
    same, newer = cli(*REPLAY, "--toolkit=12.9,13.5").results
    assert (same["outcome"], newer["outcome"]) == ("pass", "unsupported")
    assert "/new.h, which the capture lacks" in newer["reason"]

    capture(program, flags=["--all-headers", "--overwrite"])
    shutil.rmtree(tmp_path / "include")
    assert cli(*REPLAY, "--toolkit=13.5").results[0]["outcome"] == "pass"


def test_a_header_that_was_reached_through_a_link_too_is_read_once(capture, replay, tmp_path):
    (tmp_path / "include/real").mkdir(parents=True)
    (tmp_path / "include/real/k.h").write_text("#pragma once\n__global__ void k() {}")
    (tmp_path / "include/linked").symlink_to("real")
    source = "#include <linked/k.h>\n#include <real/k.h>"
    assert "1 of 1 input anew" in capture(f"link(compile({source!r}, *RDC, '-Iinclude'))").stderr
    assert replay("12.9").cubin == (tmp_path / "linked.cubin").read_bytes()


def test_a_failure_over_older_toolkit_headers_fails_in_the_replay(capture, cli):
    source = "#include <cuda_fp8.h>\n__global__ void k(int *p) { *p = sizeof(__nv_fp8_e8m0); }"
    older = list(map(str, toolkit("12.0").include_dirs()))
    assert capture(f"toolkit_headers = {older}\nsys.exit(not compile({source!r}))").returncode == 1
    (result,) = cli(*REPLAY, "--toolkit=12.9").results
    assert result["outcome"] == "fail" and "__nv_fp8_e8m0" in result["reason"]


def test_a_failure_with_the_compiler_s_own_headers_lets_them_move(capture, tmp_path):
    capture("sys.exit(not compile('#include <cuda_fp16.h>\\nno C++'))")
    assert (tmp_path / "captured/suite.toml").exists()
    assert not list(tmp_path.glob("captured/**/cuda_fp16.h"))


def test_an_nvrtc_that_did_not_find_its_builtins_does_not_in_the_replay(cli):
    program = PROLOGUE.replace("c.CDLL(builtins)", "pass") + "sys.exit(not compile(''))"
    paths = [toolkit("13.0").library(name).path for name in ("nvrtc", "nvjitlink")]
    done = cli("capture", "--out=captured", "--", sys.executable, "-c", program, *paths)
    assert done.returncode == 1
    (result,) = cli(*REPLAY, "--toolkit=13.0").results
    assert result["outcome"] == "fail" and "libnvrtc-builtins" in result["reason"]


def test_the_toolkits_headers_still_get_the_programs_own_cccl(capture, replay, tmp_path):
    theirs = next(path for path in toolkit("12.9").include_dirs() if (path / "nv").is_dir())
    shutil.copytree(theirs / "nv", tmp_path / "cccl/nv")
    (tmp_path / "cccl/cuda/std").mkdir(parents=True)
    own = "#define OWN_COPY 1\n#include_next <cuda/std/type_traits>\n"
    (tmp_path / "cccl/cuda/std/type_traits").write_text(own)
    source = "#include <cooperative_groups.h>\n__global__ void k(int *p) { *p = OWN_COPY; }"
    capture(f"link(compile({source!r}, *RDC, '-Icccl'))")
    assert replay("12.9").outcome == "pass"


def test_a_compilation_that_feeds_no_link_moves_with_the_toolkits_headers(capture, captured, cli):
    source = (
        "#include <cuda/std/version>\n"
        'static_assert(_LIBCUDACXX_CUDA_API_VERSION_MAJOR == 2, "another CCCL");\n'
        "template <class T> __global__ void larger(T *p) { *p = max(p[0], p[1]); }"
    )
    flags = "'-arch=sm_90', '-std=c++17', get='CUBIN', expressions=['larger<int>']"
    capture(f"compile({source!r}, {flags})")
    (case,) = captured()
    assert case["id"].startswith("captured/compile/larger-")
    old, new = cli(*REPLAY, "--toolkit=12.9,13.5").results
    assert (old["outcome"], new["outcome"]) == ("pass", "fail")
    assert "_Z6largerIiEvPT_" in old["steps"][0]["defined"]
    assert "another CCCL" in new["reason"]


def test_a_refusal_for_a_newer_compiler_is_not_compiled_away(capture, cli):
    done = capture("link(compile('__global__ void k() {}', *RDC))", compiler="13.5")
    assert "no compiler is tested for module" in done.stderr
    link, compilation = cli(*REPLAY, "--toolkit=12.9").results
    assert (link["outcome"], compilation["outcome"]) == ("fail", "pass")


def test_a_failed_compilation_is_a_case_only_if_the_program_failed(capture, captured, tmp_path):
    assert "the program got over" in capture("compile('no C++')").stderr
    assert not (tmp_path / "captured/suite.toml").exists()
    capture("sys.exit(not compile('no C++'))")
    assert captured()[0]["source"].endswith("did not compile")


def test_a_source_that_cannot_move_stays_as_its_output(capture, replay, tmp_path):
    (tmp_path / "a.h").write_text("__global__ void k() {}")
    done = capture(f"""link(compile('#include "{tmp_path}/a.h"', *RDC))""")
    assert "by its absolute path" in done.stderr
    assert "no compiler is tested" in done.stderr
    assert replay("12.9").outcome == "pass"


def test_numbas_debug_build_is_sound_on_12_6_and_not_safe_on_13_5(cli, captured):
    """12.6 reads an older IR version. 13.5 takes a flag that numba found refused on 12.9."""
    old = toolkit("12.9")
    libraries = [old.library(name).path for name in ("nvvm", "nvrtc", "nvjitlink")]
    site = toolkits.wrapper_environment(["numba-cuda", "cuda-core", "cuda-bindings"], 12, {}).site
    setup = f"""
import ctypes, site
for library in {libraries!r}:
    ctypes.CDLL(library)
site.addsitedir({site or ""!r})
from numba.cuda.cudadrv import nvvm
nvvm.LibDevice._cache_ = open({str(old.file("libdevice.10.bc"))!r}, "rb").read()
"""
    done = cli("capture", "--out=captured", "--", sys.executable, "-c", setup + NUMBA_PROGRAM)
    assert done.returncode == 0, done.stderr
    (case,) = captured()
    assert case["inputs"][0]["compile"]["modules"] == [{"toolkit": "libdevice.10.bc", "lazy": True}]
    assert cli(*REPLAY, "--toolkit=12.6").results[0]["outcome"] == "pass"
    upgrade = cli("upgrade", "12.9", "13.5", SUITE, "--out=upgrade", "--no-timing")
    assert upgrade.returncode == 1
    assert "Not safe" in upgrade.stdout
    assert "NVVM_COMPILE" in upgrade.stdout
