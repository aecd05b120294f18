import json
import subprocess
import zipfile

import pytest
import typer
from typer.testing import CliRunner

import conformance
from conformance.binaries import archive, fixtures
from conformance.cli.inspect import inspect
from conformance.model.errors import UsageError

KERNEL = fixtures.path("objects/kernel-12.9.o")


def run(*arguments):
    app = typer.Typer()
    app.command()(inspect)
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def test_json_has_one_record_a_file():
    output = run("--json", KERNEL, fixtures.path("ltoir/bump-12.4.ltoir")).stdout
    first, second = map(json.loads, output.splitlines())
    assert (first["kind"], first["kernels"], first["undefined"]) == ("object", ["entry"], ["bump"])
    assert [entry["kind"] for entry in first["entries"]] == ["cubin"]
    assert (second["holds_ltoir"], second["oldest_linker"]) == (True, "12.4")


def test_text_says_why_an_object_will_not_link():
    assert "without -rdc" in run(fixtures.path("objects/bump-nordc-12.0.o")).stdout


def test_llvm_text_tells_its_ir_version(tmp_path):
    (tmp_path / "a.ll").write_text("!nvvmir.version = !{!7}\n!7 = !{i32 2, i32 0, i32 3, i32 1}\n")
    assert json.loads(run("--json", tmp_path / "a.ll").stdout)["ir_version"] == "2.0"


def test_names_stay_plain_text(tmp_path):
    file = tmp_path / "[bold]\udcff.a"
    file.write_bytes(archive.write([("\x1b[2J[red].o", KERNEL.read_bytes())]))
    output = run(file).stdout
    assert "[bold]\\udcff.a" in output
    assert "\\x1b[2J[red].o" in output


def test_long_lists_are_cut_unless_all_is_given(tmp_path):
    file = tmp_path / "many.a"
    file.write_bytes(archive.write([(f"{n}.txt", b"notes") for n in range(25)]))
    assert "and 5 more" in run(file).stdout
    assert "24.txt" in run("--all", file).stdout


def test_a_bad_file_is_named_and_the_rest_are_described(tmp_path):
    (tmp_path / "cut.o").write_bytes(KERNEL.read_bytes()[:500])
    result = run(tmp_path / "cut.o", KERNEL)
    assert isinstance(result.exception, UsageError)
    assert "cut.o: cut short" in str(result.exception)
    assert "entry" in result.stdout


def test_kernels_show_their_resources():
    (line,) = [line for line in run(KERNEL).stdout.splitlines() if "resources" in line]
    (entry,) = json.loads(run("--json", KERNEL).stdout)["entries"]
    assert f"entry on sm_90: {entry['resources']['entry']['registers']} registers" in line


def test_names_are_demangled_for_people(tmp_path):
    (tmp_path / "a.ptx").write_text(".version 8.0\n.target sm_90\n.extern .func _Z6offseti();\n")
    assert "offset(int)" in run(tmp_path / "a.ptx").stdout
    for flag in ("--mangled", "--json"):
        assert "_Z6offseti" in run(flag, tmp_path / "a.ptx").stdout


def test_a_wheel_and_its_folder_show_their_device_code(tmp_path):
    files = {
        "lib/kernel.o": KERNEL.read_bytes(),
        "lib/host.o": fixtures.path("objects/host-only-12.0.o").read_bytes(),
        "lib/kernel.cu": b"__global__ void k() {}",
        "lib/z.fatbin": b"version https://git-lfs",
    }
    with zipfile.ZipFile(tmp_path / "lib.whl", "w") as wheel:
        for name, data in files.items():
            wheel.writestr(name, data)
        wheel.extractall(tmp_path / "folder")
    for bundle in (tmp_path / "lib.whl", tmp_path / "folder"):
        result = run("--json", bundle)
        assert json.loads(result.stdout)["name"] == f"{bundle}/lib/kernel.o"
        assert "z.fatbin is a Git LFS pointer" in str(result.exception)

    (tmp_path / "cut.whl").write_bytes((tmp_path / "lib.whl").read_bytes()[:-30])
    assert "cut.whl is not a whole wheel" in str(run(tmp_path / "cut.whl").exception)


def test_a_bsd_archive_is_not_called_linkable(vendor, tmp_path):
    member = b"bump.o\0\0" + fixtures.path("objects/bump-12.9.o").read_bytes()
    header = b"#1/8".ljust(48) + str(len(member)).encode().ljust(10) + b"`\n"
    (tmp_path / "bsd.a").write_bytes(archive.MAGIC + header + member)
    found = json.loads(run("--json", tmp_path / "bsd.a").stdout)
    assert (found["relocatable"], found["oldest_linker"]) == (False, None)
    assert not vendor.link("13.5", "-arch=sm_90", KERNEL, tmp_path / "bsd.a").succeeded


def test_a_thin_archive_brings_the_members_beside_it(cli, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/bump.o").write_bytes(fixtures.path("objects/bump-12.9.o").read_bytes())
    subprocess.run(["ar", "rcsT", "thin.a", "bump.o"], cwd=tmp_path / "lib", check=True)
    subprocess.run(["ar", "rcsT", "far.a", "lib/bump.o"], cwd=tmp_path, check=True)
    assert "bump" in run(tmp_path / "lib/thin.a").stdout
    assert cli("link", KERNEL, "lib/thin.a", "--toolkit", "13.5").returncode == 0
    ran = cli("link", KERNEL, "far.a", "--toolkit", "13.5")
    assert ran.returncode == 2 and "cannot follow its path to lib/bump.o" in ran.stderr


@pytest.mark.filterwarnings("ignore::conformance.LinkWarning")
def test_the_stack_of_a_recursive_kernel_is_unknown_and_not_zero():
    source = "__device__ __noinline__ int f(int n) { return n < 2 ? n : f(n - 1) ^ f(n - 2) * 3; }"
    source += 'extern "C" __global__ void k(int *p) { *p = f(*p); }'
    linked = conformance.link([conformance.Input(source, "k.cu")], toolkit="13.5")
    assert linked.resources["k"].stack is None
    assert conformance.inspect(linked.cubin)[0].resources["k"].stack is None


def test_a_name_that_would_fill_a_screen_is_cut_unless_all_is_given(tmp_path):
    arguments = "".join(f"9Policy{n:03}" for n in range(100))
    file = tmp_path / "k.ptx"
    file.write_text(
        f".version 8.0\n.target sm_90\n.visible .entry _ZN3cub4SortIJ{arguments}EEEvv() {{}}"
    )
    assert "cub::Sort<…>(…)" in run(file).stdout and len(run(file).stdout) < 500
    assert "Policy099" in run("--all", file).stdout
