"""`doctor` on environments made of the real wheels, and the commands that it gives to mend them."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from conformance import toolkits
from conformance.diagnosis.doctor import findings


def library(component, release):
    (toolkit,) = toolkits.resolve([release])
    return Path(toolkit.library(component).path)


def unpacked_wheel(component, release):
    return next(up for up in library(component, release).parents if any(up.glob("*.dist-info")))


class Environment:
    """A virtual environment, filled from the cache of toolkits."""

    def __init__(self, root, *parts, with_pip=False):
        self.root = root
        maker = [sys.executable, "-m", "venv"] if with_pip else [find_uv_bin(), "venv", "-q"]
        chosen = [] if with_pip else ["--python", sys.executable]
        subprocess.run([*maker, *chosen, root], check=True)
        (self.site,) = root.glob("lib/*/site-packages")
        for part in parts:
            self.place(unpacked_wheel(*part))

    def place(self, folder):
        for file in filter(Path.is_file, folder.glob("[!.]*/**/*")):
            placed = self.site / file.relative_to(folder)
            placed.parent.mkdir(parents=True, exist_ok=True)
            if not placed.exists():
                placed.symlink_to(file)

    def add(self, name, requires="", file=""):
        info = self.site / f"{name.replace('-', '_')}-1.0.dist-info"
        info.mkdir()
        requirement = f"Requires-Dist: {requires}\n" if requires else ""
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n{requirement}")
        (info / "RECORD").write_text(f"{file},,\n")

    def mend(self, command, component, release):
        """Run the command with an index of one wheel."""
        folder, index = unpacked_wheel(component, release), self.root / "index"
        (info,) = folder.glob("*.dist-info")
        index.mkdir()
        with zipfile.ZipFile(index / f"{info.stem}-py3-none-any.whl", "w") as wheel:
            for file in filter(Path.is_file, folder.glob("[!.]*/**/*")):
                wheel.write(file, file.relative_to(folder))
        path = f"{Path(find_uv_bin()).parent}:{os.environ['PATH']}"
        offline = f"{command} --no-index --no-cache-dir --find-links {index}"
        subprocess.run(offline, shell=True, check=True, env={**os.environ, "PATH": path})


@pytest.fixture
def doctor(cli, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "LD_LIBRARY_PATH"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments, **variables):
        ran = cli("doctor", "--json", *arguments, env={k: str(v) for k, v in variables.items()})
        ran.problems = [record for record in ran.records if record.get("level") == "problem"]
        ran.trials = [(r["compiler"], r["outcome"]) for r in ran.records if r["type"] == "trial"]
        assert ran.records[-1]["type"] == "summary"
        return ran

    return run


def test_nvrtc_ahead_of_the_linker_in_the_active_environment_is_mended_by_pip(doctor, tmp_path):
    env = Environment(tmp_path / "an env", ("nvrtc", "12.9"), ("nvjitlink", "12.4"), with_pip=True)
    env.root = tmp_path
    ran = doctor(VIRTUAL_ENV=tmp_path / "an env")
    (problem,) = ran.problems
    assert ran.returncode == 1 and ran.trials == [("nvrtc", "fail")] * 2
    assert "NVRTC 12.9.86 is newer than nvJitLink 12.4.127" in problem["text"]

    env.mend(problem["cure"], "nvjitlink", "12.9")
    ran = doctor(VIRTUAL_ENV=tmp_path / "an env")
    assert ran.returncode == 0 and ran.trials == [("nvrtc", "pass")] * 2


def test_libnvvm_ahead_of_the_linker_is_mended_by_uv(doctor, tmp_path):
    env = Environment(tmp_path / "env", ("nvvm", "13.5"), ("nvjitlink", "13.0"))
    ran = doctor("--python", "env/bin/python")
    (problem,) = ran.problems
    assert "libNVVM 13.5.79 is newer than nvJitLink 13.0.88" in problem["text"]
    assert ran.returncode == 1 and "ERROR 4" in ran.stdout

    env.mend(problem["cure"], "nvjitlink", "13.5")
    ran = doctor("--python", "env")
    assert ran.returncode == 0 and ran.trials[-2:] == [("nvvm", "pass")] * 2


@pytest.mark.parametrize(
    ("component", "file", "left"),
    [("nvrtc", "libnvrtc-builtins.so.12.9", 0), ("nvjitlink", "libnvJitLink.so.12", 100_000)],
)
def test_a_damaged_wheel_is_installed_again(doctor, tmp_path, component, file, left):
    env = Environment(tmp_path / "env", ("nvrtc", "12.9"), ("nvjitlink", "12.9"))
    for path in env.site.glob("nvidia/**/*.so*"):  # a library finds its siblings by its real path
        whole = path.resolve()
        path.unlink()
        shutil.copy(whole, path)
    assert doctor("--python", "env").returncode == 0

    (path,) = env.site.glob(f"nvidia/**/{file}")
    os.truncate(path, left) if left else path.unlink()
    ran = doctor("--python", "env")
    assert ("nvrtc", "pass") not in ran.trials
    assert ran.returncode == 1 and f"{file} is missing or cut off" in ran.problems[0]["text"]

    env.mend(ran.problems[0]["cure"], component, "12.9")
    assert doctor("--python", "env").returncode == 0


def test_the_compiler_moves_when_a_package_pins_the_linker(doctor, tmp_path):
    env = Environment(tmp_path / "env", ("nvrtc", "12.9"), ("nvjitlink", "12.4"))
    env.add("framework", requires="nvidia-nvjitlink-cu12==12.4.127")
    (problem,) = doctor("--python", "env").problems
    assert "framework requires nvidia-nvjitlink-cu12==12.4.127" in problem["text"]
    assert problem["cure"].endswith("'nvidia-cuda-nvrtc-cu12>=12.4,<12.5'")


def test_a_file_that_hides_the_wheels_is_named(doctor, build_caller, tmp_path, monkeypatch):
    Environment(tmp_path / "env", ("nvjitlink", "12.9"))
    build_caller(tmp_path / "user")
    hider = library("nvjitlink", "12.2")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"/opt/other:{hider.parent}")
    assert b"undefined symbol" in subprocess.run(tmp_path / "user", capture_output=True).stderr

    ran = doctor("--python", "env")
    (problem,) = ran.problems
    assert ran.returncode == 1 and f"nvJitLink 12.2.140 at {hider} hides 12.9.86" in problem["text"]
    assert problem["cure"] == "export LD_LIBRARY_PATH=/opt/other"
    subprocess.run(f"{problem['cure']}; ./user", shell=True, cwd=tmp_path, check=True)
    assert doctor("--python", "env", LD_LIBRARY_PATH="/opt/other").returncode == 0

    (tmp_path / hider.name).write_text("cut short")
    (problem,) = doctor("--python", "env", LD_LIBRARY_PATH=tmp_path).problems
    assert "cannot be loaded" in problem["text"] and problem["cure"] == "unset LD_LIBRARY_PATH"


def test_a_library_that_was_built_against_a_newer_linker_is_named(
    doctor, build_caller, cli, tmp_path
):
    env = Environment(tmp_path / "env", ("nvjitlink", "12.4"))
    build_caller(env.site / "libsparse.so")
    env.add("sparse", file="libsparse.so")
    (problem,) = doctor("--python", "env").problems
    assert problem["text"].startswith("sparse cannot load without nvJitLink 12.9 or newer")
    assert problem["cure"].endswith("'nvidia-nvjitlink-cu12>=12.9,<13'")
    assert "calls nvJitLink 12.9" in " ".join(
        cli("inspect", env.site / "libsparse.so").stdout.split()
    )


def test_a_conda_prefix_without_python_gets_a_conda_command(cli, tmp_path):
    for folder in ("conda-meta", "lib"):
        (tmp_path / folder).mkdir()
    parts = {"cuda-nvrtc": ("nvrtc", "12.9"), "libnvjitlink": ("nvjitlink", "12.4")}
    for name, part in parts.items():
        file = library(*part)
        (tmp_path / "lib" / file.name).symlink_to(file)
        record = {"name": name, "version": part[1], "files": [f"lib/{file.name}"]}
        (tmp_path / "conda-meta" / f"{name}.json").write_text(json.dumps(record))
    ran = cli("doctor", "--python", tmp_path)
    assert ran.returncode == 1
    assert f"install -p {tmp_path} -c conda-forge 'libnvjitlink>=12.9,<13'" in ran.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--python", "absent"], "no such interpreter or folder"),
        (["--python", "."], "not a virtual environment or a conda prefix"),
        (["--python", "/bin/true"], "does not answer as Python"),
        (["--python", ".", "--toolkit", "13.5"], "does not go with"),
    ],
)
def test_what_is_no_environment_is_refused(cli, arguments, message):
    ran = cli("doctor", *arguments)
    assert (ran.returncode, ran.stdout) == (2, "") and message in ran.stderr


@pytest.mark.parametrize(
    ("driver", "versions", "level", "words"),
    [
        (None, {"nvjitlink": "13.5.79"}, "note", "no GPU or driver"),
        ("12.8", {"nvjitlink": "13.0.88"}, "problem", "cannot load code from nvJitLink 13.0.88"),
        ("12.4", {"nvrtc": "12.9.86", "nvjitlink": "12.9.86"}, "warning", "through nvJitLink work"),
        ("13.0", {"nvvm": "13.5.79"}, "warning", "refuses PTX from libNVVM 13.5.79"),
        ("13.0", {"nvrtc": "13.0.88", "nvjitlink": "13.5.79"}, None, ""),
        ("13.0", {"nvrtc": "12.9.86", "nvjitlink": "12.9.86"}, None, ""),
    ],
)
def test_the_libraries_are_held_against_the_driver(driver, versions, level, words):
    found = [(one.level, words in one.text) for one in findings.of_driver(driver, versions)]
    assert found == ([(level, True)] if level else [])


def test_an_nvrtc_that_cannot_open_its_builtins_is_a_problem(doctor, tmp_path):
    Environment(tmp_path / "env", ("nvrtc", "13.0"), ("nvjitlink", "13.0"))
    (problem,) = doctor("--python", "env").problems
    assert "NVRTC 13.0.88 cannot open its builtins" in problem["text"]
    variable, _, folder = problem["cure"].removeprefix("export ").partition("=")
    assert doctor("--python", "env", **{variable: folder}).returncode == 0


@pytest.mark.parametrize("by_variable", [False, True])
def test_headers_that_are_older_than_nvrtc_are_named(doctor, tmp_path, by_variable):
    def wheel_of_headers(release):
        return toolkits.resolve([release])[0].include_dirs()[0].parents[2]

    env = Environment(tmp_path / "env", ("nvrtc", "12.9"), ("nvjitlink", "12.9"))
    older = wheel_of_headers("12.0")
    home = {"CUDA_PATH": older / "nvidia/cuda_runtime"} if by_variable else {}
    if not by_variable:
        env.place(older)
    (problem,) = doctor("--python", "env", **home).problems
    assert "CUDA 12.0 headers" in problem["text"] and "older than NVRTC 12.9.86" in problem["text"]
    assert problem["cure"].endswith("'nvidia-cuda-runtime-cu12>=12.9,<12.10'")
    if by_variable:
        env.place(wheel_of_headers("12.9"))
        assert doctor("--python", "env", **home).returncode == 0


def test_an_active_environment_without_cuda_is_no_all_clear(doctor, tmp_path):
    env = Environment(tmp_path / "env")
    env.add("old", requires='nvidia-nvjitlink; os_name ~= "posix"')
    with (env.site / "old-1.0.dist-info/METADATA").open("ab") as metadata:
        metadata.write("Author: Müller\n".encode("latin-1"))
    ran = doctor(VIRTUAL_ENV=tmp_path / "env")
    assert ran.returncode == 2 and "has no CUDA libraries" in ran.records[-1]["verdict"]
    assert not any(record["type"] == "backend" for record in ran.records)


def test_the_faults_that_the_user_s_cases_meet_come_before_the_others(cli, sources):
    Environment(sources / "env", ("nvrtc", "13.5"), ("nvjitlink", "13.5"))
    (sources / "suite.toml").write_text(
        "[[case]]\nid = 'mixed'\noptions.lto = true\n"
        "inputs = ['kernel.cu', { file = 'func.cu', compile.as = 'ptx' }]\n"
        "[[case]]\nid = 'alone'\ninputs = 'kernel.cu'"
    )
    ran = cli("doctor", "--python", "env", "--suite", "suite.toml")
    met = "your cases meet:\n  cache-use-after-free (crash) on 13.5.79: mixed"
    assert ran.stdout.index(met) < ran.stdout.index("other known faults")
    assert ran.returncode == 1 and "problem: alone, fail" in ran.stdout


def test_a_kernel_that_the_environment_miscompiles_is_a_problem(doctor, tmp_path):
    Environment(tmp_path / "env", ("nvrtc", "12.9"), ("nvjitlink", "12.9"))
    kernel = Path(__file__).parents[1] / "verdicts/clamp-then-compare/k.cu"
    (tmp_path / "suite.toml").write_text(f"[[case]]\nid = 'clamp'\ninputs = '{kernel}'")
    ran = doctor("--python", "env", "--suite", "suite.toml")
    assert ran.returncode == 1 and ran.problems[0]["text"].startswith("clamp, fail")
    assert [one["name"] for one in ran.records if one["type"] == "met"] == ["clamp-then-compare"]
