import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import conformance
from conformance.binaries import bundles, fixtures
from conformance.diagnosis.support import attempts, requirements
from conformance.diagnosis.support.survey import survey
from conformance.engine.targets import Choice
from conformance.model.options import Options

SOME = ["12.0.140", "12.1.105", "12.9.86", "13.5.79"]
TOOLKITS = ("--toolkit", ",".join(SOME))


def wheel(folder, names, *requires, name="lib", tags="py3-none-any"):
    """Of fixtures, or of those at the values of a mapping, under its keys."""
    path = folder / f"{name}-1.0-{tags}.whl"
    with zipfile.ZipFile(path, "w") as made:
        for inside in names:
            source = names[inside] if isinstance(names, dict) else inside
            made.write(fixtures.path(source), f"lib/{inside}")
        metadata = [f"Name: {name}", *(f"Requires-Dist: {one}" for one in requires)]
        made.writestr(f"{name}-1.0.dist-info/METADATA", "\n".join(metadata))
    return path


def test_a_wheel_gets_its_bounds_with_the_files_that_set_them(cli, tmp_path):
    names = ["objects/bump-12.0.a", "ltoir/bump-12.9.ltoir", "objects/bump-nordc-12.0.o"]
    needs = ['nvidia-nvjitlink-cu12>=12.1; extra == "cu12"', 'nvidia-nvjitlink; extra == "cu13"']
    ran = cli("support", wheel(tmp_path, names, *needs), *TOOLKITS, "--json")
    summary = ran.records[-1]
    assert summary["requirements"] == [
        "nvidia-nvjitlink-cu12>=12.9.86",
        "nvidia-nvjitlink>=13.5.79,<14",
    ]
    assert [(one["releases"], one["state"], one["file"]) for one in summary["limits"]] == [
        (["12.0.140"], "crashes", "lib/objects/bump-12.0.a"),
        (["12.1.105"], "refused", "lib/ltoir/bump-12.9.ltoir"),
    ]
    assert (ran.returncode, summary["wrongly_admitted"]) == (1, {"lib[cu12]": ["12.1.105"]})
    assert any("bump-nordc-12.0.o: not relocatable" in note for note in summary["notes"])

    ran = cli("support", wheel(tmp_path, names, *summary["requirements"]), "--toolkit", "12.1,12.9")
    assert ran.returncode == 0 and "\n  nvidia-nvjitlink-cu12>=12.9.86\n" in ran.stdout


def test_a_release_that_links_a_file_wrongly_does_not_support_it():
    found = conformance.support(fixtures.path("objects/bump-12.0.o"), toolkit=SOME[:2])
    assert found.supported == ("12.1.105",)
    assert found.limits[0].state in ("known wrong code", "crashes")


def test_a_file_that_needs_another_input_is_still_taken():
    kernels = [
        fixtures.path(name) for name in ("objects/kernel-12.9.ptx", "ltoir/kernel-12.9.ltoir")
    ]
    found = conformance.support(kernels, toolkit=SOME[1:])
    assert found.supported == ("12.9.86", "13.5.79")
    assert sum("needs bump from another input" in note for note in found.notes) == 2
    assert found.verdict.endswith("but 2 files could be judged only in part.")


@pytest.mark.parametrize("callee", ["objects/bump-12.0.ptx", "ltoir/bump-12.0.ltoir"])
def test_a_file_is_linked_with_the_one_that_it_needs(cli, tmp_path, callee):
    (tmp_path / "large.cu").write_text(
        'extern "C" __device__ int bump(int);\n'
        "__global__ void k(int *p) { __shared__ int s[20000]; s[*p] = 1; *p = bump(s[p[1]]); }"
    )
    needs = (fixtures.path(callee), fixtures.path("objects/host-only-12.0.o"))
    assert conformance.support([tmp_path / "large.cu", *needs], toolkit="12.9").status == 1
    found = conformance.support([fixtures.path("objects/kernel-12.0.ptx"), *needs], toolkit="12.9")
    assert found.verdict == "Supported by 1 of 1 release."


def test_a_template_kernel_is_judged_only_if_it_is_named(cli, tmp_path):
    (tmp_path / "k.cu").write_text(
        "template <class T> __global__ void k(T *v) { *v = max(min(*v, v[1]), 0) == v[1]; }"
    )
    ran = cli("support", "k.cu", "--toolkit", "12.9")
    assert "judged only in part" in ran.stdout and "--name-expression" in ran.stdout
    assert ran.returncode == 2
    found = conformance.support(tmp_path / "k.cu", toolkit="12.9", name_expressions="k<int>")
    assert "only in part" not in found.verdict


def test_copies_of_a_needed_module_are_no_fault():
    names = ["kernel-12.0.ltoir", "bump-12.0.ltoir", "bump-12.4.ltoir"]
    found = conformance.support([fixtures.path(f"ltoir/{name}") for name in names], toolkit="12.9")
    assert found.supported == ("12.9.86",)


def test_each_wheel_answers_for_its_own_files(tmp_path):
    old, new = ["ltoir/bump-12.0.ltoir"], ["ltoir/bump-12.9.ltoir"]
    wheel(tmp_path, old, "nvidia-nvjitlink-cu12", name="old")
    wheel(tmp_path, new, "nvidia-nvjitlink-cu12", tags="cp311-cp311-linux_x86_64")
    wheel(tmp_path, new, "nvidia-nvjitlink-cu12>=12.9", tags="cp312-cp312-linux_x86_64")
    found = conformance.support(tmp_path, toolkit=SOME[1:3])
    assert (found.status, found.wrongly_admitted) == (1, {"lib": ("12.1.105",)})


def test_files_for_each_cuda_major_count_for_that_major(tmp_path):
    files = {"cu12/a.ltoir": "ltoir/bump-12.9.ltoir", "cu13/a.ltoir": "ltoir/bump-13.5.ltoir"}
    needs = 'nvidia-nvjitlink-cu12>=12.9; extra == "cu12"'
    found = conformance.support(wheel(tmp_path, files, needs), toolkit=SOME[1:])
    assert (found.status, found.supported) == (0, ("12.9.86", "13.5.79"))
    del files["cu12/a.ltoir"]
    assert conformance.support(wheel(tmp_path, files, needs), toolkit=SOME[1:]).status == 1


@pytest.mark.parametrize(
    ("marker", "wheel_name", "pythons", "applies"),
    [
        ('python_version >= "3.15"', "py3-none-any", "", True),
        ('python_version < "3.10"', "py3-none-any", ">=3.10", False),
        ('python_version >= "3.12"', "cp311-cp311-linux_x86_64", "", False),
        ('python_version >= "3.12"', "cp311-abi3-linux_x86_64", "", True),
        ('sys_platform == "win32"', "py3-none-any", "", True),
        ('sys_platform == "win32"', "py3-none-manylinux_2_28_aarch64", "", False),
    ],
)
def test_a_marker_is_judged_for_every_host_that_the_wheel_suits(
    marker, wheel_name, pythons, applies
):
    requires = (f"nvidia-nvjitlink; {marker}",)
    package = bundles.Package("lib", requires, pythons, f"lib-1.0-{wheel_name}.whl")
    assert requirements.admitted(package, SOME) == ({"lib": SOME[3:]} if applies else {})


def test_an_extra_takes_in_the_extras_that_it_requires():
    requires = (
        'nvidia-nvjitlink-cu12>=12.9; extra == "base"',
        'My.Lib[base]; extra == "cu12"',
        'nvidia-nvjitlink-cu12; extra == "cu12"',
    )
    found = requirements.admitted(bundles.Package("my-lib", requires), SOME)
    assert found["my-lib[cu12]"] == ["12.9.86"]


def test_a_dropped_architecture_counts_only_when_it_is_named(tmp_path):
    (tmp_path / "old.ptx").write_text(
        ".version 7.0\n.target sm_70\n.address_size 64\n.entry k() { ret; }"
    )
    found = conformance.support(tmp_path, toolkit=SOME[2:])
    assert found.supported == found.architectures["sm_90"].supported == ("12.9.86", "13.5.79")
    assert found.architectures["sm_70"].limits[0].state == "architecture dropped"
    assert conformance.support(tmp_path, toolkit=SOME[2:], arch="70").supported == ("12.9.86",)


def test_code_that_exists_only_for_a_dropped_architecture_rules_the_release_out(cli, sources):
    def build(source, arch):
        flags = ("--toolkit", "12.9", "--arch", arch)
        (sources / "suite.toml").write_text(
            f'[[case]]\nid = "a"\ninputs = "{source}"\nproducer = "nvrtc"\noutput = "cubin"\n'
            'options.flags = ["-rdc=true"]'
        )
        ran = cli("run", "--suite", "suite.toml", *flags, "--out", "run", "--overwrite", "--json")
        made = sources / "run" / ran.results[0]["steps"][0]["artifacts"]["cubin"]
        return made.rename(sources / f"{source}-{arch}.cubin")

    paths = [build("func.cu", "70"), fixtures.path("objects/kernel-12.9.cubin")]
    assert conformance.support(paths, toolkit=SOME[2:]).supported == ("12.9.86",)
    paths.append(fixtures.path("objects/bump-12.9.cubin"))
    assert conformance.support(paths, toolkit=SOME[2:]).supported == ("12.9.86", "13.5.79")


def test_a_host_library_is_judged_by_what_it_calls_and_carries(cli, tmp_path, build_caller):
    carried = fixtures.path("fatbin/bump-lto-12.0.fatbin").read_bytes()
    build_caller(tmp_path / "libuser.so", carried)
    ran = cli("support", "libuser.so", "--toolkit", ",".join(SOME[1:]), "--json")
    linked = [r["state"] for r in ran.records if r["type"] == "attempt" and r["lto"]]
    assert linked == ["links"] * 3
    assert ran.records[-1]["requirements"] == ["nvidia-nvjitlink-cu12>=12.9.86"]


@pytest.mark.parametrize(
    ("names", "flags", "message"),
    [
        (["sources/bump.cu"], [], "there is no device code for a linker"),
        (["objects/bump-12.9.cubin"], ["--arch", "80"], "no file has code for sm_80"),
        (["objects/bump-12.9.cubin"], ["--backend", "culink"], "does not use the toolkit's"),
    ],
)
def test_nothing_to_try_is_no_all_clear(cli, tmp_path, names, flags, message):
    ran = cli("support", wheel(tmp_path, names), "--toolkit", "13.5", *flags)
    assert ran.returncode == 2 and message in ran.stderr


def test_a_requirement_admits_exactly_the_supported_releases():
    tried = ["12.0.76", "12.1.55", "12.2.91", "12.3.52", "13.0.39", "13.1.80"]
    for chosen in range(2 ** len(tried)):
        supported = [release for at, release in enumerate(tried) if chosen >> at & 1]
        written = tuple(requirements.written(supported, tried))
        assert all(Requirement(one) for one in written)
        assert (
            requirements.admitted(bundles.Package("lib", written), tried).get("lib", [])
            == supported
        )


def test_the_toolkit_metapackage_stands_for_its_linker():
    package = bundles.Package("lib", ("cuda-toolkit[NVJitLink,nvrtc]<12.2", "cuda_toolkit>=12.1"))
    assert requirements.admitted(package, SOME) == {"lib": ["12.1.105"]}


def test_a_linker_that_takes_newer_code_by_luck_gets_a_note():
    found = conformance.support(fixtures.path("objects/bump-13.5.cubin"), toolkit=SOME[2:])
    assert any("is newer than 12.9.86. They take it" in note for note in found.notes)


@pytest.mark.parametrize("toolkit", ["12.1", "13.5"])
def test_a_function_that_no_kernel_calls_is_judged_under_lto(tmp_path, toolkit):
    def status(instruction):
        (tmp_path / "lib.cu").write_text(
            f'__device__ int f(int x) {{ asm volatile("{instruction};" : "+r"(x)); return x; }}'
        )
        return conformance.support(tmp_path / "lib.cu", {"lto": True}, toolkit=toolkit)

    assert status("shfl.sync.idx.b32 %0, %0, 0, 31, -1").verdict == "Supported by 1 of 1 release."
    (limit,) = status("shfl.idx.b32 %0, %0, 0, 31").limits
    assert limit.state == "refused" and "shfl.sync" in limit.message


def test_host_code_alone_is_not_called_linked(cli, tmp_path, build_caller):
    build_caller(tmp_path / "libuser.so")
    said = cli("support", "libuser.so", "--toolkit", "12.9").stdout
    assert "Each file was linked" not in said and said.endswith("Nothing was linked.\n")


@pytest.mark.parametrize(
    ("requires", "pair"),
    [
        (["nvidia-cuda-nvrtc-cu12>=12.1", "nvidia-nvjitlink-cu12>=12.1"], "NVRTC 12.9.86"),
        (["nvidia-cuda-nvcc-cu12==12.4.*", "nvidia-nvjitlink-cu12>=12.1"], "libNVVM 12.4.131"),
        (["nvidia-cuda-nvrtc-cu12", "cuda-toolkit[nvjitlink]==12.1.*"], "NVRTC 12.9.86"),
        (["nvidia-cuda-nvrtc-cu12<12.2", "nvidia-nvjitlink-cu12>=12.1"], None),
        (["cuda-toolkit[nvrtc,nvjitlink]>=12.1"], None),
        (["nvidia-cuda-nvrtc>=13", "nvidia-nvjitlink-cu12>=12.1"], None),
    ],
)
def test_compiler_and_linker_are_judged_as_pairs(tmp_path, requires, pair):
    made = wheel(tmp_path, ["objects/bump-12.0.ptx"], *requires)
    found = conformance.support(made, toolkit=SOME[1:3])
    assert found.status == bool(pair)
    assert not pair or f"admit {pair} with nvJitLink 12.1.105" in found.verdict


@pytest.mark.parametrize("extra", ["nvjitlink", "cufft"])
def test_a_metapackage_that_leaves_the_linker_free_is_no_exact_pin(extra):
    package = bundles.Package("lib", (f"cuda-toolkit[{extra}]==13.2.1",))
    releases = ["13.1.115", "13.2.78", "13.5.79"]
    assert requirements.admitted(package, releases) == {"lib": releases[1:]}


@pytest.mark.parametrize("marker", ['os_name ~= "posix"', '"a" == "b"', 'nonsense == "1"', "("])
def test_a_bad_marker_is_one_message(cli, tmp_path, marker):
    made = wheel(tmp_path, ["objects/bump-12.0.ptx"], f"nvidia-nvjitlink; {marker}")
    ran = cli("support", made, "--toolkit", "13.5")
    assert ran.returncode == 2 and "lib has a bad requirement" in ran.stderr


def test_a_message_for_a_range_names_its_release_unless_it_holds_for_all():
    found = conformance.support(fixtures.path("ltoir/bump-13.5.ltoir"), toolkit=SOME[1:3])
    assert found.limits[0].message.startswith("bump-13.5.ltoir is newer")
    ptx = fixtures.path("objects/bump-13.5.ptx")
    found = conformance.support(ptx, toolkit=SOME[1:3], arch="sm_120")
    assert found.limits[0].message.startswith("on 12.1.105: ")


def test_the_faults_that_the_files_meet_come_first(cli):
    mixed = [fixtures.path(one) for one in ("ltoir/kernel-12.9.ltoir", "objects/bump-12.9.ptx")]
    heading, fault, *_ = cli("support", *mixed, "--toolkit", "12.9,13.5").stdout.splitlines()
    assert heading == "Known faults that these files meet:"
    assert fault.startswith("  cache-use-after-free (crash) on 13.5.79: ")


def test_machine_code_is_not_said_to_be_in_reach_of_the_assembler():
    def in_reach(name):
        return {one.name for one in conformance.support(fixtures.path(name), toolkit="12.9").faults}

    assert "clamp-then-compare" in in_reach("objects/bump-12.9.ptx") - in_reach(
        "objects/bump-12.9.cubin"
    )


def test_shipped_ptx_meets_the_linkers_as_it_is(tmp_path):
    (tmp_path / ".libs").mkdir()
    ptx = "// Müller\n" + fixtures.path("objects/bump-12.0.ptx").read_text()
    (tmp_path / ".libs/bump.ptx").write_text(ptx, encoding="utf-8")
    (limit,) = conformance.support(tmp_path, toolkit="12.9").limits
    assert limit.state == "refused" and "is not plain ASCII" in limit.message


def test_uncalled_functions_that_are_slow_to_assemble_are_tried_on_few_releases(monkeypatch):
    monkeypatch.setattr(attempts, "_SLOW_SECONDS", 0)
    choice = Choice(toolkits=["12.4", "12.6", "12.9"])
    found = survey([fixtures.path("ltoir/bump-12.0.ltoir")], choice, Options(), workers=1)
    assert [one.presumed for one in found.attempts] == [False, True, False]
    assert any("slow to assemble" in note for note in found.notes)


def test_a_release_that_miscompiles_a_kernel_does_not_support_it(tmp_path):
    clamp = (Path(__file__).parents[1] / "verdicts/clamp-then-compare/k.cu").read_text()
    calls = 'extern "C" __device__ int bump(int); __global__ void calls(int *p) { *p = bump(*p); }'
    (tmp_path / "k.cu").write_text(clamp + calls)
    paths = [tmp_path / "k.cu", fixtures.path("objects/bump-12.0.ptx")]
    found = conformance.support(paths, toolkit=SOME[2:])
    assert (found.supported, found.limits[0].state) == (("13.5.79",), "miscompiled")
    assert [(one.name, one.releases) for one in found.met] == [("clamp-then-compare", ("12.9.86",))]
    assert conformance.support(paths, toolkit="12.9", screen=False).status == 0
