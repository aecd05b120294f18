import io
import re
import struct

import pytest
from elftools.elf.elffile import ELFFile

from conformance.binaries import cubin, elf, fixtures, ptx
from conformance.binaries.errors import FormatError

ELF_FIXTURES = [name for name in fixtures.names() if name.endswith((".cubin", ".o"))]
TARGETS = [
    ("12.0", "sm_80"),
    ("12.0", "sm_90a"),
    ("12.9", "sm_50"),
    ("12.9", "sm_90"),
    ("12.9", "sm_100a"),
    ("12.9", "sm_120f"),
    ("13.5", "sm_75"),
    ("13.5", "sm_90a"),
    ("13.5", "sm_100f"),
    ("13.5", "sm_121"),
]


@pytest.mark.parametrize("name", ELF_FIXTURES)
def test_sections_and_symbols_match_pyelftools(name):
    data = fixtures.path(name).read_bytes()
    ours, theirs = elf.Elf(data), ELFFile(io.BytesIO(data))
    assert [(s.name, s.offset, s.size) for s in ours.sections] == [
        (s.name, s["sh_offset"], s["sh_size"]) for s in theirs.iter_sections()
    ]
    assert [(s.name, s.value, s.size, s.section == 0) for s in ours.symbols()] == [
        (s.name, s["st_value"], s["st_size"], s["st_shndx"] == "SHN_UNDEF")
        for s in theirs.get_section_by_name(".symtab").iter_symbols()
    ]


def test_section_counts_kept_outside_the_header():
    data = bytearray(fixtures.path("objects/kernel-13.5.cubin").read_bytes())
    (table,) = struct.unpack_from("<Q", data, 40)
    struct.pack_into("<QI", data, table + 32, *struct.unpack_from("<HH", data, 60))
    struct.pack_into("<HH", data, 60, 0, 0xFFFF)
    assert cubin.read(bytes(data)).kernels == ["entry"]


def usage_by_cuobjdump(vendor, file):
    listing = vendor.cuobjdump("-res-usage", file)
    usage = {}
    for function, line in re.findall(r"Function (\S+):\n(.*)", listing):
        figures = {key: int(value) for key, value in re.findall(r"(\S+):(\d+)", line)}
        constant = sum(value for key, value in figures.items() if key.startswith("CONSTANT"))
        usage[function] = (*(figures[key] for key in ("REG", "STACK", "SHARED", "LOCAL")), constant)
    return usage


def assert_agrees_with_cuobjdump(vendor, file):
    resources = cubin.read(file.read_bytes()).resources
    expected = usage_by_cuobjdump(vendor, file)
    assert sorted(resources) == ["bounded", "spilling"]
    for kernel, r in resources.items():
        assert (r.registers, r.stack, r.shared, r.local, r.constant) == expected[kernel]


@pytest.mark.parametrize(("release", "arch"), TARGETS)
def test_compiled_and_linked_cubins(vendor, release, arch):
    flags = [f"-arch={arch}", "-maxrregcount=32", "-rdc=true"]
    compiled = vendor.compile(release, *flags, vendor.varied_source)
    # cuobjdump 13 cannot read final cubins from the first CUDA 12 releases.
    linker = "12.9" if release == "12.0" else release
    linked = vendor.link(linker, f"-arch={arch}", compiled.file)
    for file, type_, toolkit in [(compiled.file, "rel", release), (linked.file, "exec", linker)]:
        module = cubin.read(file.read_bytes())
        assert (module.type, module.arch, module.toolkit) == (type_, arch, toolkit)
        assert module.undefined == []
        assert module.defined == [
            "_Z10uses_stackIiET_S0_",
            "bounded",
            "initialised",
            "spilling",
            "table",
            "zeroed",
        ]
        symbols = {symbol.name: symbol for symbol in module.symbols}
        assert symbols["table"][1:] == ("variable", "global", True, 12, "constant")
        assert symbols["zeroed"][1:] == ("variable", "global", True, 20, "global")
        assert symbols["_Z10uses_stackIiET_S0_"][1:3] == ("function", "weak")
        assert module.initial_value("initialised") == struct.pack("<i", 9)
        assert module.initial_value("table") == struct.pack("<3i", 1, 2, 3)
        assert module.initial_value("zeroed") == bytes(20)
        assert module.resources["bounded"].max_threads == 128
        assert module.resources["spilling"].max_threads is None
        assert module.resources["bounded"].code_size == len(module.code["bounded"]) > 0
        assert_agrees_with_cuobjdump(vendor, file)


@pytest.mark.parametrize("release", ["12.0", "12.9", "13.5"])
def test_figures_match_the_assemblers_report(vendor, release):
    flags = ["-arch=sm_80", "-maxrregcount=32", "--ptxas-options=-v"]
    made = vendor.compile(release, *flags, vendor.varied_source)
    resources = cubin.read(made.file.read_bytes()).resources
    reports = re.findall(
        r"entry function '(\w+)'.*?(\d+) bytes stack frame, (\d+) bytes spill stores, "
        r"(\d+) bytes spill loads.*?Used (\d+) registers",
        made.log,
        re.DOTALL,
    )
    assert len(reports) == 2
    for kernel, *figures in reports:
        stack, stored, loaded, registers = map(int, figures)
        assert (resources[kernel].stack, resources[kernel].registers) == (stack, registers)
        assert (stored > 0) == (kernel == "spilling")
        # Every value in these kernels is four bytes wide.
        assert resources[kernel].spills == (None if release == "12.0" else (stored + loaded) // 4)


@pytest.mark.parametrize("release", ["12.0", "13.5"])
def test_ptx_and_cubin_of_one_source_have_the_same_symbols(vendor, release):
    def symbols(reader, arch):
        made = vendor.compile(release, f"-arch={arch}", "-rdc=true", vendor.varied_source)
        found = reader.read(made.file.read_bytes()).symbols
        return {s if s.kind == "variable" else s._replace(size=0) for s in found}

    assert symbols(ptx, "compute_90") == symbols(cubin, "sm_90") != set()


@pytest.mark.parametrize("name", ["bump", "entry", "nothing"])
def test_only_defined_variables_have_an_initial_value(name):
    module = cubin.read(fixtures.path("objects/kernel-12.0.cubin").read_bytes())
    with pytest.raises(FormatError, match="defines no variable"):
        module.initial_value(name)


def test_a_host_object_is_not_a_cubin():
    with pytest.raises(FormatError, match="host processor"):
        cubin.read(fixtures.path("objects/bump-12.0.o").read_bytes())
