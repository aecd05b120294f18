import pytest

from conformance.binaries import ptx
from conformance.binaries.errors import FormatError

MODULE = b"""
// .visible .entry in_comment() {}
.version 8.0
.target sm_90a, debug
.address_size 64
.file 1 "dir//{odd};.entry name.cu"
.extern .func (.param .b32 r) wanted (.param .b32 a);
.visible .func later();
.visible .func other_name();
.extern .shared .align 4 .b8 dynamic[];
.visible .global .attribute(.managed) .align 4 .u32 first = 1, second;
.const .align 8 .v2 .f32 grid[2][3] = {{1, 2}, {3}};
.global .u64 pointers[2] = {generic(first), generic(second)};
/* .func hidden() { } */
.visible .func later() { ret; }
.alias other_name, later;
.weak .entry run(.param .u64 .ptr .global p) .maxntid 32 .pragma "nounroll"; {
    .shared .b8 inner[4];
    { call later; } // closing }
}
.section .debug_str { label: .b8 0 }
"""


def test_module_level_names():
    module = ptx.read(MODULE)
    assert (module.version, module.target, module.toolkit) == ("8.0", "sm_90a", None)
    assert module.defined == ["first", "grid", "later", "other_name", "pointers", "run", "second"]
    assert module.undefined == ["wanted"]
    assert module.kernels == ["run"]
    symbols = {symbol.name: symbol for symbol in module.symbols}
    assert symbols["grid"][1:] == ("variable", "local", True, 48, "constant")
    assert symbols["run"].binding == "weak"
    assert symbols["other_name"].binding == "global"


def test_text_has_no_comments():
    module = ptx.read(MODULE)
    assert ".shared .b8 inner[4]; { call later; }" in " ".join(module.text.split())
    assert "hidden" not in module.text
    assert "dir//{odd}" in module.text


@pytest.mark.parametrize("end", [b"{ call later;", b".weak .entry run(", b".u32 first"])
def test_cut_inside_a_declaration(end):
    with pytest.raises(FormatError, match="cut short"):
        ptx.read(MODULE[: MODULE.index(end) + len(end)])
