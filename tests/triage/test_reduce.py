import shlex
import signal
import subprocess
import sys
import tomllib

import pytest

from conformance.binaries import archive, fixtures
from conformance.cli import app
from conformance.model.errors import UsageError
from conformance.triage.reduction.minimise import fewest, shortest_text

CRASHING = ("--toolkit=12.1", "--option=lto", "--option=kernels_used=entry")
KERNEL, BUMP = (fixtures.path(f"objects/{name}-12.0.ptx") for name in ("kernel", "bump"))
LTOIR = fixtures.path("ltoir/bump-12.0.ltoir")


def reduced_case(folder):
    (case,) = tomllib.loads((folder / "suite.toml").read_text())["case"]
    return case


def test_twenty_modules_and_ten_options_become_the_ones_that_crash(cli, tmp_path):
    modules = [tmp_path / f"module{number}.cu" for number in range(20)]
    for number, path in enumerate(modules):
        path.write_text(f"__global__ void k{number}() {{ return; }}\n")
    before = [path.read_bytes() for path in modules]
    idle = [
        "ftz=1",
        "prec_div=0",
        "prec_sqrt=0",
        "fma=0",
        "lineinfo",
        "max_registers=64",
        "verbose",
        "time",
    ]
    options = [f"--option={option}" for option in idle]

    ran = cli("reduce", *modules, *CRASHING, *options, "--out=small", "--json")

    (record,) = ran.records
    assert (ran.returncode, record["ending"], record["verified"]) == (0, "minimal", True)
    assert (record["before"]["inputs"], record["before"]["options"]) == (20, 10)
    case = reduced_case(tmp_path / "small")
    (module,) = case["inputs"]
    assert "return" not in (tmp_path / "small" / module["file"]).read_text()
    assert case["options"] == {"lto": True, "kernels_used": ["entry"]}
    assert [path.read_bytes() for path in modules] == before
    exported = cli("repro", "--suite=small/suite.toml", "--toolkit=12.1", "--good=12.2", "--out=r")
    assert exported.returncode == 0, exported.stdout


def test_a_wrong_acceptance_keeps_both_definitions(cli, tmp_path):
    (tmp_path / "bump.ptx").write_text(
        ".version 7.0\n.target sm_50\n.address_size 64\n"
        ".visible .func bump() { ret; }\n.func idle() { ret; }\n"
    )
    ran = cli("reduce", "bump.ptx", "bump.ptx", "--toolkit=12.6", "--good=12.5", "--out=small")
    assert ran.returncode == 0, ran.stderr
    case = reduced_case(tmp_path / "small")
    assert (len(case["inputs"]), case["expect"]) == (2, {"result": "rejected"})
    for path in (tmp_path / "small").glob("*.ptx"):
        assert "bump" in path.read_text()
        assert "idle" not in path.read_text()


def test_a_refusal_keeps_its_message_and_its_header(cli, tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/api.h").write_text("__device__ void absent();\n__device__ void idle();\n")
    (tmp_path / "include/unused.h").write_text("struct Unused {};\n")
    (tmp_path / "main.cu").write_text(
        '#include "api.h"\n#include "unused.h"\n__global__ void entry() { absent(); }\n'
    )
    ran = cli("reduce", "main.cu", "--compile-flag=-Iinclude", "--toolkit=12.9", "--out=small")
    assert ran.returncode == 0, ran.stderr
    kept = {path.name: path.read_text() for path in (tmp_path / "small").rglob("*.[ch]*")}
    assert kept.keys() == {"main.cu", "api.h"}
    assert "absent" in kept["main.cu"]
    assert "idle" not in kept["api.h"]


def test_steps_that_do_not_matter_go(cli, tmp_path):
    (tmp_path / "steps.toml").write_text(
        '[[case]]\nid = "steps"\n'
        '[[case.step]]\ninputs = [{fixture = "objects/bump-12.0.ptx"}]\n'
        '[[case.step]]\ninputs = [{fixture = "ltoir/bump-12.0.ltoir"}]\n'
        'options = {lto = true, kernels_used = ["a", "b"]}\n'
    )
    ran = cli("reduce", "--suite=steps.toml", "--toolkit=12.1", "--out=small", "--json")
    assert ran.records[0]["after"] | {"bytes": 0} == {
        "steps": 1,
        "inputs": 1,
        "options": 2,
        "bytes": 0,
    }


def test_a_source_with_a_library_of_headers_becomes_an_empty_kernel(cli, tmp_path):
    for number in range(300):
        (tmp_path / f"h{number}.h").write_text(f"constexpr int k{number} = {number};\n")
    includes = "".join(f'#include "h{number}.h"\n' for number in range(300))
    (tmp_path / "k.cu").write_text(includes + "__global__ void entry(int *p) { *p = k299; }")
    (record,) = cli("reduce", "k.cu", *CRASHING, "--out=small", "--json").records
    assert record["verified"] and record["trials"] < 60
    assert not list(tmp_path.glob("small/**/*.h"))


def test_an_archive_is_taken_apart_down_to_the_cubin_in_a_member(cli, tmp_path):
    names = ("spare", "leaf", "broken", "bump")
    members = [(f"{n}.o", fixtures.path(f"objects/{n}-12.0.o").read_bytes()) for n in names]
    (tmp_path / "library.a").write_bytes(archive.write(members))
    ran = cli("reduce", "library.a", "--toolkit=12.9", "--out=small", "--json")
    assert ran.records[0]["verified"], ran.stderr
    assert ran.records[0]["after"]["bytes"] < min(len(data) for _, data in members)
    assert reduced_case(tmp_path / "small")["inputs"] == ["broken.cubin"]


def test_a_fatbin_keeps_only_the_image_that_matters(cli, tmp_path):
    several = fixtures.path("fatbin/bump-multi-12.0.fatbin")
    when = ("--when=log=Multiple definition", "--toolkit=12.5")
    ran = cli("reduce", several, several, *when, "--out=small", "--json")
    assert ran.records[0]["after"]["bytes"] < several.stat().st_size, ran.stderr


def test_a_built_in_case_whose_architecture_is_no_number(cli):
    ran = cli("reduce", "--case=arch/malformed", "--toolkit=12.1.105", "--out=small", "--json")
    assert (ran.returncode, ran.records[0]["verified"]) == (0, True)


def test_a_spent_budget_leaves_a_verified_case(cli):
    ran = cli("reduce", LTOIR, *CRASHING, "--budget=1e-9", "--out=small", "--json")
    assert (ran.records[0]["ending"], ran.records[0]["verified"]) == ("budget", True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_keeps_the_best_so_far(tmp_path, number):
    command = [sys.executable, "-m", "conformance", "reduce", KERNEL, BUMP, BUMP]
    command += ["--toolkit=12.6", "--when=log=Multiple definition", "--out=small"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as running:
        next(line for line in running.stderr if "(text)" in line)
        running.send_signal(number)
        said, _ = running.communicate()
    assert running.returncode == 0
    assert said.startswith("Interrupted")
    assert len(reduced_case(tmp_path / "small")["inputs"]) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((KERNEL, BUMP), "shows no fault"),
        ((KERNEL, BUMP, "--when=crash"), "does not show crash"),
        (("--suite=accepts.toml",), "name a release that passes with --good"),
        (("--suite=accepts.toml", "--good=12.9"), "does not behave rightly"),
        ((KERNEL, "--budget=0"), "above 0"),
    ],
)
def test_what_cannot_be_reduced_is_refused(monkeypatch, tmp_path, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "accepts.toml").write_text(
        f'[[case]]\nid = "twice"\ninputs = ["{BUMP}", "{BUMP}"]\nexpect.result = "rejected"\n'
    )
    with pytest.raises(UsageError, match=message):
        app(["reduce", *map(str, arguments), "--toolkit=12.6", "--out=small"])
    assert not (tmp_path / "small").exists()


def test_a_long_list_shrinks_in_few_trials():
    trials = []

    def keeps(items):
        trials.append(items)
        return {17, 803} <= set(items)

    assert fewest(range(1000), keeps) == (17, 803)
    assert len(trials) < 70


def test_text_loses_whole_blocks_and_keeps_its_strings_whole():
    text = b'void a() {\n  if (x) { f("}; {"); }\n  g();\n}\nvoid b()\n{\n  h();\n}\n'

    def keeps(shorter):
        code = shorter.replace(b'"}; {"', b"")
        return (
            b"a() {" in code and b'f("}; {");' in shorter and code.count(b"{") == code.count(b"}")
        )

    assert b"".join(shortest_text(text, keeps).split()) == b'a(){f("};{");}'


def test_a_kernel_stays_for_as_long_as_an_option_names_it(cli, tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void other() {}\n__global__ void entry() {}\n")
    ran = cli("reduce", "k.cu", *CRASHING, "--out=small")
    assert ran.returncode == 0, ran.stderr
    (module,) = reduced_case(tmp_path / "small")["inputs"]
    assert "entry" in (tmp_path / "small" / module["file"]).read_text()


def test_the_command_that_it_prints_exports_the_symptom(cli, tmp_path):
    when = "--when=log=Multiple definition"
    ran = cli("reduce", BUMP, BUMP, "--waive=no_error", "--toolkit=12.6", when, "--out=small")
    exported = cli(*shlex.split(ran.stdout.splitlines()[-1])[1:])
    assert exported.returncode == 0 and "showed log=Multiple definition" in exported.stdout
    assert "Multiple definition" in (tmp_path / "report/README.md").read_text().splitlines()[0]
