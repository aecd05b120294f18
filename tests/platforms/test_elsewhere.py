import os
import shutil
import subprocess
from pathlib import Path
from unittest.mock import ANY

import pytest

from conformance.binaries import fixtures

thorough = pytest.mark.thorough
QUIET = ("-n", 0, "--json", "--out", "run")


def endings(ran):
    return {
        r["case"]: (r["outcome"], *(step[key] for step in r["steps"] for key in ("call", "code")))
        for r in ran.results
    }


def test_a_crash_an_exit_and_a_hang_are_each_one_result(there, misbehaving, platform):
    ran = there(*misbehaving("crash", "exit", "hang", "sound"), *QUIET, "--timeout", 5)
    assert ran.returncode == 1
    assert endings(ran) == {
        "crash": ("crash", "brokenCall", "SIGSEGV"),
        "exit": ("crash", "brokenCall", "status 1"),
        "hang": ("timeout", "brokenCall", None),
        "sound": ("pass", None, None),
    }
    assert {result["platform"] for result in ran.results} == {platform}
    crashed, *_, sound = (result["steps"][0] for result in ran.results)
    assert (sound["stderr"], sound["facts"]["earlier_links"]) == ("a word\n", 0)
    if platform != "linux-aarch64":  # the emulator cannot be traced
        assert "nvJitLink" in crashed["fault"] and "+0x" in crashed["fault"]


def test_this_platforms_host_objects_link_to_the_same_bytes(there, platform, cli):
    folder = fixtures.root() / platform.replace("linux-x86_64", "objects")
    link = ["link", "--toolkit", "13.5", "--json"]
    ran = there(*link, folder / "kernel-13.5.o", folder / "bump-13.5.a")
    here = cli(*link, *map(fixtures.path, ("objects/kernel-13.5.o", "objects/bump-13.5.a")))
    assert ran.returncode == 0
    assert ran.results[0]["steps"][0]["artifacts"] == here.results[0]["steps"][0]["artifacts"]


@thorough
def test_limits_and_the_hosts_own_trouble(there, misbehaving, platform):
    ways = ["abort", "hoard", "flood", "killed", "impostor", *["throw"] * ("windows" in platform)]
    ran = there(*misbehaving(*ways), *QUIET, "--memory-limit", 600)
    wanted = {
        "abort": ("crash", "brokenCall", "SIGABRT"),
        "throw": ("crash", "brokenCall", ANY),  # Wine itself faults as it unwinds
        "hoard": ("crash", "brokenCall", "MEMORY_LIMIT"),
        "flood": ("pass", None, None),
        "killed": ("error",),
        "impostor": ("error",),
    }
    assert endings(ran) == {way: wanted[way] for way in ways}
    _, _, flood, killed, impostor, *_ = ran.results
    assert flood["steps"][0]["stderr"].endswith("last words")
    assert "killed from outside" in killed["reason"]
    assert "the wrong library is loaded" in impostor["reason"]


@thorough
def test_the_heap_is_poisoned_when_asked_or_the_cell_says_that_it_is_not(
    there, misbehaving, platform
):
    command = [*misbehaving("use_after_free"), *QUIET, "--overwrite"]
    assert there(*command).results[0]["outcome"] == "pass"
    [poisoned] = there(*command, "--poison").results
    under_wine = platform == "windows-x86_64"
    assert ("cannot poison the heap" if under_wine else "POISONED") in poisoned["reason"]


@thorough
def test_nothing_outlives_the_command(python, misbehaving, tmp_path, running, eventually):
    marker = str(tmp_path / "marker")
    command = [python, "-m", "conformance", *misbehaving("hang"), "--out", "run", "-n", "0"]
    process = subprocess.Popen(command, cwd=tmp_path, env=os.environ | {"MARKER": marker})

    def pythons(word=b"python"):
        lines = {pid: Path(f"/proc/{pid}/cmdline").read_bytes() for pid in running(marker)}
        return [pid for pid, line in lines.items() if word in line and b"bash" not in line]

    eventually((tmp_path / "notes").exists)
    [parent] = pythons(b"-m\0conformance")
    assert len(pythons()) >= 3
    os.kill(parent, 9)
    process.wait(60)
    eventually(lambda: not pythons())


@thorough
def test_a_sample_of_the_catalogue_has_no_surprise(there):
    sample = ["--toolkit", "13.5", "--backend", "nvjitlink", "--shard", "1/40", "--timeout", 600]
    ran = there("run", *sample, "--json", "--out", "run", "-n", 2)
    assert {result["status"] for result in ran.results} == {"expected"}
    assert sum(result["outcome"] == "pass" for result in ran.results) >= 10


CRASH = ("--case", "seams/duplicate-after-lto", "--backend", "nvjitlink")
NEWEST_LTOIR = ("kernel-13.5.ltoir", "bump-13.5.ltoir")
COMMANDS = {
    "link": (["kernel é.cu", "bump é.cu", "--toolkit", "13.5"], "13.5.79 linked"),
    "upgrade": (["13.4", "13.5", *CRASH, "--no-timing", "--out", "out"], "report.html"),
    "bisect": (
        [*NEWEST_LTOIR, "--option", "lto=true", "--good", "13.5", "--bad", "13.4"],
        "13.5.37",
    ),
    "reduce": ([*CRASH, "--budget", 30, "--toolkit", "13.5", "--out", "out"], "suite.toml"),
    "repro": ([*CRASH, "--toolkit", "13.5", "--out", "out"], "Confirmed"),
    "hunt": (["--programs", 1, "--seed", 1, "--toolkit", "13.5", "--out", "out"], "1 program"),
    "support": ([*NEWEST_LTOIR, "--toolkit", "13.4,13.5"], "nvidia-nvjitlink>=13.5"),
    "doctor": (["--toolkit", "13.5", "--backend", "nvjitlink,numba"], "links"),
}


@thorough
@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_works(there, tmp_path, command):
    for name in ("kernel", "bump"):
        shutil.copy(fixtures.path(f"sources/{name}.cu"), tmp_path / f"{name} é.cu")
        shutil.copy(fixtures.path(f"ltoir/{name}-13.5.ltoir"), tmp_path)
    arguments, sign = COMMANDS[command]
    ran = there(command, *arguments)
    assert ran.returncode == 0 and sign in ran.stdout


@thorough
def test_a_conda_prefix_is_a_toolkit(there, platform, sources):
    if platform != "linux-x86_64":
        pytest.skip("one platform shows it")
    create = ["micromamba", "create", "-qy", "-p", sources / "env", "-c", "conda-forge"]
    subprocess.run([*create, "libnvjitlink=12.9.86", "cuda-nvrtc=12.9.86"], check=True)
    ran = there("link", "kernel.cu", "func.cu", "--toolkit", "./env", "--json")
    assert (ran.returncode, ran.results[0]["toolkit"]) == (0, "12.9.86")
    assert ran.results[0]["libraries"]["nvjitlink"]["path"].startswith(str(sources / "env"))


def test_a_kernel_is_emulated(there):
    blackwell = ["--case", "arch/first-blackwell/ptx", "--backend", "nvjitlink", "--timeout", 600]
    ran = there("run", *blackwell, "--toolkit", "13.5", "--json", "--out", "run", "-n", 0)
    (result,) = ran.results
    assert result["outcome"] == "pass"
    assert [one["evidence"] for one in result["launched"]] == ["emulated"]
