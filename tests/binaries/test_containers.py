import re
import struct
import subprocess

import pytest

from conformance import toolkits
from conformance.binaries import archive, detect, fatbin, fixtures, hostobject, limits, ltoir
from conformance.binaries.errors import FormatError
from conformance.model.kinds import Kind

CONTAINERS = [name for name in fixtures.names() if name.endswith((".fatbin", ".o", ".a"))]
CUOBJDUMP_KINDS = {"elf": Kind.CUBIN, "ptx": Kind.PTX, "nvvm": Kind.LTOIR}


def load(name):
    return fixtures.path(name).read_bytes()


def entries_of(data):
    match detect.kind_of(data):
        case Kind.FATBIN:
            return list(fatbin.read(data).entries)
        case Kind.OBJECT:
            return hostobject.read(data).entries
    return [entry for member in archive.read(data).members for entry in entries_of(member.data)]


def assert_agrees_with_cuobjdump(vendor, file):
    listed = re.findall(
        r"Fatbin (\w+) code:\n=+\narch = (\w+)\ncode version = \[(\d+),(\d+)\]\n((?:.+\n)*)",
        vendor.cuobjdump("-all", file),
    )
    expected = [
        (CUOBJDUMP_KINDS[kind], arch, f"{major}.{minor}", "compressed\n" in rest)
        for kind, arch, major, minor, rest in listed
    ]
    data = file.read_bytes()
    assert [(e.kind, e.arch, e.version, e.compressed) for e in entries_of(data)] == expected
    assert detect.holds_ltoir(data, detect.kind_of(data)) == any(k == "nvvm" for k, *_ in listed)


@pytest.mark.parametrize("name", CONTAINERS)
def test_entries_match_cuobjdump(vendor, name):
    assert_agrees_with_cuobjdump(vendor, fixtures.path(name))


@pytest.mark.parametrize("release", ["12.9", "13.5"])
def test_the_device_runtime_matches_cuobjdump(vendor, release):
    assert_agrees_with_cuobjdump(vendor, toolkits.resolve([release])[0].file("libcudadevrt.a"))


@pytest.mark.parametrize("compress", ["true", "false"])
def test_suffixes_and_identifiers(vendor, tmp_path, compress):
    targets = ["90a,code=sm_90a", "100f,code=sm_100f", "120a,code=compute_120a", "80,code=lto_80"]
    nvcc = toolkits.resolve(["13.5"])[0].file("nvcc")
    flags = ["-fatbin", "-rdc=true", "-lineinfo", f"-Xfatbin=-compress={compress}"]
    flags += [f"-gencode=arch=compute_{target}" for target in targets]
    file = tmp_path / "bump.fatbin"
    subprocess.run([nvcc, *flags, fixtures.path("sources/bump.cu"), "-o", file], check=True)
    entries = entries_of(file.read_bytes())
    assert {entry.arch for entry in entries} == {"sm_90a", "sm_100f", "sm_120a", "sm_80"}
    assert all(entry.identifier.endswith("bump.cu") for entry in entries)
    assert all(detect.kind_of(e.payload) is e.kind for e in entries if not e.opaque)


@pytest.mark.parametrize(
    ("name", "method"),
    [("bump-12.0", None), ("bump-compressed-12.0", "lz4"), ("bump-13.5", "zstd")],
)
def test_payload_is_the_cubin_that_went_in(name, method):
    [entry] = entries_of(load(f"fatbin/{name}.fatbin"))
    assert entry.compression == method
    assert entry.payload == load(f"objects/bump-{name[-4:]}.cubin")


def test_ltoir_payloads():
    [plain] = entries_of(load("fatbin/bump-lto-12.0.fatbin"))
    assert ltoir.read(plain.payload).toolkit == "12.0"
    [opaque] = entries_of(load("fatbin/bump-lto-13.5.fatbin"))
    with pytest.raises(FormatError, match="only NVIDIA's tools"):
        opaque.payload  # noqa: B018


def test_objects_merged_by_the_host_linker(tmp_path):
    parts = [fixtures.path(f"objects/{name}-12.0.o") for name in ("kernel", "bump-lto")]
    subprocess.run(["ld", "-r", *parts, "-o", tmp_path / "both.o"], check=True)
    entries = entries_of((tmp_path / "both.o").read_bytes())
    assert [entry.kind for entry in entries] == [Kind.CUBIN, Kind.LTOIR]


@pytest.mark.parametrize("release", ["12.9", "13.5"])
def test_written_archives_are_read_by_ar_and_nvjitlink(vendor, tmp_path, release):
    members = [
        ("a name that is too long for the header.o", load("objects/relay-12.0.o")),
        ("leaf.o", load("objects/leaf-12.0.o") + b"\0"),
        ("host.o", load("objects/host-only-12.0.o")),
    ]
    file = tmp_path / "library.a"
    file.write_bytes(archive.write(members))
    assert list(archive.read(file.read_bytes()).members) == members
    listing = subprocess.check_output(["ar", "t", file], text=True)
    assert listing.splitlines() == [name for name, _ in members]
    linked = vendor.link(release, "-arch=sm_90", fixtures.path("objects/kernel-12.0.o"), file)
    assert linked.succeeded, linked.log


def test_bsd_member_names():
    record = b"#1/8".ljust(48) + b"12".ljust(10) + b"`\n" + b"long.o\0\0data"
    assert archive.read(archive.MAGIC + record).members == (("long.o", b"data"),)


def test_thin_archives_are_refused_with_the_cure():
    with pytest.raises(FormatError, match="T flag"):
        archive.read(archive.THIN_MAGIC)


def test_too_many_members_or_entries():
    many = archive.write([("a.o", b"")] * (limits.MAX_ARCHIVE_MEMBERS + 1))
    with pytest.raises(FormatError, match=r"members in an archive.*limit"):
        archive.read(many)
    entries = struct.pack("<HHI56x", 2, 0, 64) * (limits.MAX_FATBIN_ENTRIES + 1)
    with pytest.raises(FormatError, match=r"entries in a fatbin.*limit"):
        fatbin.read(fatbin.MAGIC + struct.pack("<HHQ", 1, 16, len(entries)) + entries)
