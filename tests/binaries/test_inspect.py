import json

import typer
from typer.testing import CliRunner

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
