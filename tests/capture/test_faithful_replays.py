"""A replay compiles what the program compiled, or the suite says that it does not."""

import resource
import shutil
import signal
from pathlib import Path

import pytest

from conformance import toolkits

SUITE = "--suite=captured/suite.toml"
REPLAY = ("run", SUITE, "--backend=nvjitlink", "--json")
KERNEL = 'extern "C" __global__ void k(int *p) { *p = VALUE; }'
NOT_ON_13 = "#if __CUDACC_VER_MAJOR__ >= 13\n#error not ported\n#endif\n"
ONE = "#define VALUE 1\n"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("links", [1, 3])
def test_sources_with_the_same_output_are_each_kept(capture, cli, order, links):
    sources = [NOT_ON_13 + ONE + KERNEL, ONE + KERNEL][::order]
    capture(f"""
made = [compile(source, *RDC) for source in {sources!r} * 2]
assert len(set(made)) == 1
for ptx in made[:{links}]:
    link(ptx)
""")
    old, new = (cli(*REPLAY, f"--toolkit={release}").results for release in ("12.9", "13.5"))
    assert [one["outcome"] for one in old] == ["pass", "pass"]
    assert sum("/compile/" in one["case"] for one in old) == (links == 1)
    assert sum("not ported" in one["reason"] for one in new) == 1


@pytest.mark.parametrize(
    "source",
    [
        "#define VALUE __CUDA_ARCH__\n",
        "#define VALUE 1\n#if __has_include(<cuda/std/cstdint>)\n#define VALUE 2\n#endif\n",
    ],
)
@pytest.mark.parametrize("headers", ["", "toolkit_headers.clear()", "toolkit_headers.pop()"])
def test_a_replay_adds_no_architecture_and_no_headers(capture, replay, tmp_path, source, headers):
    done = capture(f"{headers}\nlink(compile({source + KERNEL!r}, '-rdc=true'))")
    assert "makes 1 of 1 input anew" in done.stderr
    assert replay("12.9").cubin == (tmp_path / "linked.cubin").read_bytes()


def test_a_compilation_alone_keeps_the_compilers_own_architecture(capture, cli):
    source = "#if __CUDA_ARCH__ >= 700\n#error not ported\n#endif\n__global__ void k() {}"
    capture(f"compile({source!r})")
    old, new = cli(*REPLAY, "--toolkit=12.9,13.5").results
    assert (old["outcome"], new["outcome"]) == ("pass", "fail")


@pytest.mark.parametrize(
    ("source", "headers"),
    [
        ('#include "a/b.h"', {"a/b.h": '#include "c.h"', "c.h": ONE, "a/c.h": "#define VALUE 2"}),
        ('#include "a/b.h"', {"a/b.h": '#include "disk.h"', "a/disk.h": "#define VALUE 2"}),
        ('#include "c.h"', {"c.h": ONE, "./c.h": "#define VALUE 2"}),
        ("#include <disk.h>\n#include <outer.h>", {"disk.h": "#define VALUE 2"}),
    ],
)
def test_a_source_that_a_replay_would_read_otherwise_stays_as_its_output(
    capture, replay, tmp_path, source, headers
):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/disk.h").write_text(ONE)
    (tmp_path / "include/outer.h").write_text('#include "./disk.h"\n#include "disk.h"')
    source += f"\n{KERNEL}"
    done = capture(f"link(compile({source!r}, *RDC, '-Iinclude', headers={headers!r}))")
    assert "no compiler is tested" in done.stderr
    assert replay("12.9").cubin == (tmp_path / "linked.cubin").read_bytes()


WITH_A_HEADER = f"""link(compile('#include "a.h"', *RDC, headers={{"a.h": {ONE + KERNEL!r}}}))"""


def test_overwriting_a_capture_leaves_the_user_s_files(capture, cli, replay, tmp_path):
    capture(WITH_A_HEADER)
    out = tmp_path / "captured"
    (source,) = out.glob("files/*.cu")
    mine = ["files/headers1/mine.h", "files/mine.cu", f"files/copy-of-{source.name}"]
    for name in mine:
        shutil.copy(source, out / name)
    with (out / "suite.toml").open("a") as suite:
        suite.write("# my note")

    capture(WITH_A_HEADER, flags=["--overwrite"])
    assert replay("12.9").outcome == "pass" and "headers1" not in (out / "suite.toml").read_text()
    cli("capture", "--out=captured", "--overwrite", "--", "true")
    left = {path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()}
    assert left == {*mine, "suite.kept1.toml"}


def test_overwriting_a_capture_that_lists_no_files_removes_those_that_it_names(cli, tmp_path):
    out = shutil.copytree(Path(__file__).parents[1] / "formats/capture-1", tmp_path / "captured")
    (out / "files/mine-0123456789abcdef.ptx").touch()
    cli("capture", "--out=captured", "--overwrite", "--", "true")
    assert [path.name for path in out.rglob("*")] == ["files", "mine-0123456789abcdef.ptx"]


def test_a_full_disk_leaves_nothing_in_the_way(capture, tmp_path):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    capture("pass")  # the recorder is built with room to spare
    # Each flag fits the disk, and the suite that holds them all does not.
    program = f"for n in range(3): compile({ONE + KERNEL!r}, f'-DA{{n}}=' + 'x' * 30_000)"
    done = capture(program, preexec_fn=small_disk)
    assert done.returncode == 2 and "cannot write" in done.stderr
    assert list((tmp_path / "captured").iterdir()) == []


@pytest.mark.parametrize(
    ("asked", "arguments"),
    [
        ("HAS(<opt.h>)", "*RDC, '-Iinclude'"),
        ("HAS(<opt.h>)", "*RDC, headers={'opt.h': ''}"),
        ('HAS("opt.h")', "*RDC, name='include/unit.cu'"),
        ("__has_include(<opt.h>)", "*RDC, name='include/unit.cu'"),
        ('__has_include("opt.h")', "*RDC, '--no-source-include', name='include/unit.cu'"),
        ("__has_include(<opt.h>)", "*RDC, ' -Iinclude '"),
        ("defined(__CUDACC_RDC__)", "'-arch=compute_90', ' -rdc=true'"),
    ],
)
def test_a_replay_takes_the_same_branch(capture, replay, tmp_path, asked, arguments):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/opt.h").write_text("// here\n")
    source = f"#define HAS(x) __has_include(x)\n{ONE}#if {asked}\n#define VALUE 2\n#endif\n{KERNEL}"
    assert "makes 1 of 1 input anew" in capture(f"link(compile({source!r}, {arguments}))").stderr
    assert replay("12.9").cubin == (tmp_path / "linked.cubin").read_bytes()


def test_a_reduced_capture_keeps_a_header_that_only_a_macro_names(capture, cli, tmp_path):
    source = f"#define HAS(x) __has_include(x)\n#if HAS(<opt.h>)\n{NOT_ON_13}#endif\n"
    capture(f"compile({source!r}, *RDC, headers={{'opt.h': '// here'}})")
    ran = cli("reduce", SUITE, "--toolkit=13.5", "--out=small")
    assert ran.returncode == 0, ran.stderr
    assert (
        "not ported" in cli("run", "--suite=small/suite.toml", *REPLAY[2:], "--toolkit=13.5").stdout
    )


def test_a_library_s_copy_of_the_runtime_headers_does_not_move(capture, replay, tmp_path):
    shutil.copytree(toolkits.resolve(["12.9"])[0].include_dirs()[0], tmp_path / "vendor/include")
    (tmp_path / "vendor/include/cuda_fp16.h").write_text(ONE)
    source = f"#include <cuda_fp16.h>\n{KERNEL}"
    capture(f"link(compile({source!r}, *RDC, '-Ivendor/include'))")
    assert replay("13.5").outcome == "pass"


def test_each_compilation_of_a_handle_is_a_case_though_nothing_is_fetched(capture, cli):
    source = f"#ifdef OLD\n{NOT_ON_13}#endif\n{ONE}{KERNEL}"
    capture(f"""
program, source = c.c_void_p(), {source!r}
nvrtc.nvrtcCreateProgram(c.byref(program), source.encode(), b"unit.cu", 0, None, None)
for flag in ("-DOLD", "-DNEW"):
    assert not nvrtc.nvrtcCompileProgram(program, 2, strings([RDC[0], flag]))
    assert nvrtc.nvrtcAddNameExpression(program, b"too_late")
""")
    old, new = (cli(*REPLAY, f"--toolkit={release}").results for release in ("12.9", "13.5"))
    assert [one["outcome"] for one in old] == ["pass", "pass"]
    assert sorted(one["outcome"] for one in new) == ["fail", "pass"]


def test_the_variant_that_ended_the_program_is_kept(capture, captured):
    capture(f"""
compile({KERNEL!r}, *RDC, "-DVALUE=1")
sys.exit(not compile({KERNEL!r}, *RDC))
""")
    assert captured()[1]["source"].endswith("did not compile")


@pytest.mark.parametrize("flag", ["--optix-ir", "-DNAME=\\udcff"])
def test_what_was_left_out_is_a_gap_in_an_upgrade(capture, cli, flag):
    capture(f"""
strings = lambda texts: (c.c_char_p * len(texts))(*map(os.fsencode, texts))
compile({ONE + KERNEL!r}, *RDC)
compile({ONE + KERNEL!r}, *RDC, "{flag}")
""")
    ran = cli("upgrade", "13.4", "13.5", SUITE, "--no-timing", "--out=upgrade")
    assert ran.returncode == 0 and "Safe only as far as checked" in ran.stdout
    assert "not recorded: a compilation" in ran.stdout


def test_a_kernel_that_the_program_has_cached_is_still_captured(capture, captured, tmp_path):
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels/k.cubin").touch()
    program = f"os.listdir(os.environ['CUPY_CACHE_DIR']) or compile({ONE + KERNEL!r}, *RDC)"
    capture(program, env={"CUPY_CACHE_DIR": "kernels"})
    assert len(captured()) == 1 and (tmp_path / "kernels/k.cubin").exists()


def test_a_process_that_outlives_the_program_is_a_gap(capture, captured, tmp_path):
    capture(f"""
import subprocess
compile({ONE + KERNEL!r}, *RDC)
waits = "import ctypes, os, sys, time; ctypes.CDLL(sys.argv[1]); print(flush=True)\\n"
waits += "for _ in range(600): os.path.exists('end') or time.sleep(0.05)"
command = [sys.executable, "-c", waits, sys.argv[1]]
subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL).stdout.readline()
""")
    (tmp_path / "end").touch()
    assert "outlived the program" in captured()[-1]["unsupported"]
