from dataclasses import replace

from conformance.cases import selection
from conformance.model.digest import digest
from conformance.suites import reader, writer

VARIED = """
[[case]]
id = "varied"
arch = "sm_80"
conditions = { poison = true, threads = 2 }

[[case.step]]
inputs = [
    { text = "__global__ void entry() {}", name = "a b.cu", compile.flags = ["-DX=1"] },
    { archive = [{ fixture = "objects/bump-12.0.o" }], by = "file" },
    { hex = "00ff", kind = "cubin", name = "suite.toml", beyond = "x", label = "any", cut = 0.5 },
]
options = { incremental = true, flags = ["-x"] }
calls = ["create", "add:2", "complete"]
expect = { result = "any", returns = ["SUCCESS", "*", "an error"], says.stderr = ["a", "b"] }

[[case.step]]
inputs = [{ step = 1 }]
process = "exec"
times = 2
launch = [{ kernel = "entry", block = 2, arguments = [{ expect = [1, 2] }] }]

[case.step.expect]
defines = ["entry"]
undefined = ["a", "b"]
symbols.entry = { kind = "kernel", size = 8 }
resources.entry.registers = ["<= step 1 + 8", ">= 1"]
same_as = { step = 1, function = "entry" }
not = { ptx_has = "call" }
either = [{ code = "INTERNAL" }, { silent = "stderr" }, { elf_type = "rel" }]
"""


def test_a_written_case_reads_back_with_the_same_meaning(tmp_path):
    (tmp_path / "varied.toml").write_text(VARIED)
    (case,) = reader.load(tmp_path / "varied.toml").cases
    written = writer.write(case, tmp_path / "out")
    (again,) = reader.load(written).cases

    def meaning(step):
        # A source's file gets a name that is harmless in a shell.
        first = step.inputs[0]
        flags = getattr(first.recipe, "flags", None)
        rest = step.but(inputs=step.inputs[1:], checks=())
        return first.name, first.kind, flags, digest(rest), sorted(map(str, step.checks))

    assert list(map(meaning, again.steps)) == list(map(meaning, case.steps))
    assert (again.arch, again.conditions) == (case.arch, case.conditions)


def test_every_built_in_case_survives_a_suite_file_unchanged(tmp_path):
    for number, case in enumerate(selection.gather([]).cases):
        (again,) = reader.load(writer.write(case, tmp_path / str(number))).cases
        again = replace(again, suite=None)
        assert again == case or repr(again) == repr(case)  # a NaN equals nothing
