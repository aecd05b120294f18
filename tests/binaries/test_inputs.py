"""Files as people have them."""

import codecs
import os

import pytest

from conformance.binaries import detect, fixtures, limits, text
from conformance.binaries.errors import FormatError
from conformance.model.errors import UsageError
from conformance.model.kinds import Kind

PTX = fixtures.path("objects/bump-12.0.ptx").read_bytes()
CUDA = fixtures.path("sources/kernel.cu").read_bytes()
LLVM = b'; __device__ code\ntarget triple = "nvptx64-nvidia-cuda"\ndefine void @f() { ret void }\n'
FORMS = {
    "clean": lambda data: data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "bom": lambda data: codecs.BOM_UTF8 + data,
    "nuls": lambda data: data + b"\0\0\0",
    "powershell": lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "utf-16-be": lambda data: codecs.BOM_UTF16_BE + data.decode().encode("utf-16-be"),
    "utf-16-nul": lambda data: data.decode().encode("utf-16") + b"\0",
    "utf-32": lambda data: data.decode().encode("utf-32"),
}
BINARIES = [name for name in fixtures.names() if not name.startswith("sources/")]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("data", "kind"), [(PTX, Kind.PTX), (CUDA, Kind.CUDA), (LLVM, Kind.NVVM_IR)], ids=range(3)
)
def test_every_form_cleans_to_the_same_text(form, data, kind):
    assert text.clean(FORMS[form](data)).replace(b"\r\n", b"\n") == data
    assert detect.kind_of(FORMS[form](data)) is kind


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8", "utf-16"])
def test_accents_survive_in_source_and_leave_ptx(encoding):
    comment = "// café\n"
    kept = comment.encode("utf-8" if encoding == "utf-16" else encoding)
    assert text.clean((comment + CUDA.decode()).encode(encoding)) == kept + CUDA
    assert text.clean((comment + PTX.decode()).encode(encoding)) == b"// caf?\n" + PTX


@pytest.mark.parametrize("release", ["12.0", "12.9", "13.5"])
def test_linkers_take_cleaned_ptx(vendor, tmp_path, release):
    file = tmp_path / "bump.ptx"
    file.write_bytes(text.clean(FORMS["powershell"]("// café\n".encode() + PTX)) + b"\0")
    linked = vendor.link(release, "-arch=sm_90", fixtures.path("objects/kernel-12.0.cubin"), file)
    assert linked.succeeded, linked.log


def test_bitcode_is_left_alone():
    bitcode = b"BC\xc0\xde\r\n\0\0"
    assert text.clean(bitcode) == bitcode
    assert detect.kind_of(bitcode) is Kind.NVVM_IR
    assert detect.kind_of(bitcode, "x.LTOIR") is Kind.LTOIR


@pytest.mark.parametrize("name", BINARIES)
def test_content_decides_whatever_the_name(name):
    data = fixtures.path(name).read_bytes()
    for given in ("", "x.cu", "X.LIB", "x.obj", "x.ptx"):
        assert name.endswith(detect.kind_of(data, given).suffix)
    assert name.endswith(detect.kind_of(data[: len(data) // 2]).suffix)


@pytest.mark.parametrize(
    ("name", "kind"), [("a.CUH", Kind.CUDA), ("a.ll", Kind.NVVM_IR), ("a.PTX", Kind.PTX)]
)
def test_the_extension_decides_for_text_that_could_be_anything(name, kind):
    assert detect.kind_of(b"nothing telling\n", name) is kind


def test_source_that_quotes_ptx_is_source():
    assert detect.kind_of(b'auto s = ".version 8.0";\n' + CUDA) is Kind.CUDA


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (b"", "a.ptx", "a.ptx is empty"),
        (b"\x01\0\x02\x03", "a.cubin", "named like cubin"),
        (CUDA.decode().encode("utf-16-le"), "a.cu", "UTF-16 without a byte-order mark"),
        (b"hello", "notes", "no known kind"),
        (b"\x64\x86\x05".ljust(20, b"\0"), "a.obj", "Windows"),
        (b"version https://git-lfs.example/spec/v1\n", "a.fatbin", "LFS"),
    ],
)
def test_unknown_content_is_explained(data, name, message):
    with pytest.raises(FormatError, match=message):
        detect.kind_of(data, name)


def test_read_file_follows_links_and_takes_any_name(tmp_path):
    (tmp_path / "ядро 1.ptx").write_bytes(PTX)
    (tmp_path / "link").symlink_to("ядро 1.ptx")
    assert limits.read_file(tmp_path / "link") == PTX


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("kernal.ptx", "did you mean .*Kernel.ptx"),
        ("nowhere/a.ptx", "no such file"),
        ("dangling", "symbolic link to gone"),
        (".", "is a directory"),
        ("pipe", "not a regular file"),
        ("huge", "past the limit"),
    ],
)
def test_read_file_refuses(tmp_path, name, message):
    (tmp_path / "Kernel.ptx").touch()
    (tmp_path / "dangling").symlink_to("gone")
    os.mkfifo(tmp_path / "pipe")
    with (tmp_path / "huge").open("wb") as sparse:
        sparse.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(UsageError, match=message):
        limits.read_file(tmp_path / name)
