"""Damaged files give FormatError or an answer, quickly and in little memory."""

import contextlib
import struct
import time
import tracemalloc
import zipfile
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.binaries import cubin, detect, fixtures, limits
from conformance.binaries.describe import describe
from conformance.binaries.errors import FormatError
from conformance.diagnosis.inspection import inspect_path
from conformance.model.errors import UsageError
from conformance.model.kinds import Kind

SAMPLES = [
    "objects/kernel-12.0.cubin",
    "objects/kernel-13.5.cubin",
    "objects/kernel-13.5.ptx",
    "ltoir/bump-13.5.ltoir",
    "fatbin/bump-both-12.0.fatbin",
    "fatbin/bump-13.5.fatbin",
    "fatbin/bump-ptx-13.5.fatbin",
    "objects/bump-both-12.0.o",
    "objects/bump-13.5.a",
]
# Headers and tables lie at either end of a file; a negative place counts from the end.
PLACES = st.integers(-1200, 160) | st.integers(0, 10_000)
PATCHES = st.binary(min_size=1, max_size=8) | st.sampled_from([b"\xff" * 8, b"\xff\x7f", bytes(8)])
MEMORY_BOUND = 16 << 20


def read_everything(data, name):
    with contextlib.suppress(FormatError):
        describe(data, name)
    with contextlib.suppress(FormatError):
        kind = detect.kind_of(data, name)
        detect.holds_ltoir(data, kind)
        if kind is Kind.CUBIN:
            module = cubin.read(data)
            assert set(module.resources) == set(module.kernels)
            assert all(f".text.{function}" in module.sections for function in module.code)


def peak_memory(action, *arguments):
    tracemalloc.start()
    try:
        action(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", SAMPLES)
@settings(derandomize=True, database=None, max_examples=100, deadline=5000)
@given(patches=st.lists(st.tuples(PLACES, PATCHES), min_size=1, max_size=4))
def test_mutated(name, patches):
    data = bytearray(fixtures.path(name).read_bytes())
    for place, patch in patches:
        start = place % len(data)
        data[start : start + len(patch)] = patch
    assert peak_memory(read_everything, bytes(data), name) < MEMORY_BOUND


@pytest.mark.parametrize("name", [name for name in SAMPLES if not name.endswith(("ptx", "ltoir"))])
def test_every_cut_is_noticed(name):
    data = fixtures.path(name).read_bytes()
    # An archive cut between members is a valid archive, so start inside its last member.
    for length in range(len(data) // 4 if name.endswith(".a") else 0, len(data), 7):
        with pytest.raises(FormatError):
            describe(data[:length], name)


@pytest.mark.parametrize("release", ["compressed-12.0", "13.5"])
@pytest.mark.parametrize("claimed", [limits.MAX_DECOMPRESSED_BYTES, 1 << 60])
def test_a_claimed_size_is_not_allocated(release, claimed):
    data = bytearray(fixtures.path(f"fatbin/bump-{release}.fatbin").read_bytes())
    struct.pack_into("<Q", data, 16 + 56, claimed)
    assert peak_memory(pytest.raises, FormatError, describe, bytes(data)) < MEMORY_BOUND


@pytest.mark.parametrize("start", [b"", b".version 8.0\n.target sm_90\n"])
@pytest.mark.parametrize(
    "piece",
    [b"/* ", b'"\\', b'""', b"{", b" ", b"\n", b".target ", b".attribute(", b"define ", b"a["],
)
def test_repetitive_text_takes_linear_time(start, piece):
    began = time.process_time()
    read_everything(start + b".global " + piece * 100_000 + b";", "a.ptx")
    assert time.process_time() - began < 3


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_wheel_that_is_damaged_anywhere_gets_a_message(tmp_path, method):
    path = tmp_path / "lib-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w", method) as wheel:
        wheel.write(fixtures.path("objects/bump-12.9.ptx"), "lib/b\u00fcmp.ptx")
    whole, refused = path.read_bytes(), 0
    for at in range(4, len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        refused += any(isinstance(one, UsageError) for one in inspect_path(path))
    assert refused > len(whole) / 2


def test_a_wheel_is_opened_once_however_many_members_it_has(tmp_path, monkeypatch):
    ptx = fixtures.path("objects/bump-12.9.ptx").read_text()
    with zipfile.ZipFile(tmp_path / "lib.whl", "w") as wheel:
        for number in range(20):
            wheel.writestr(f"lib/{number}.ptx", f"// {number}\n{ptx}")
    opening = Mock(wraps=zipfile.ZipFile)
    monkeypatch.setattr(zipfile, "ZipFile", opening)
    assert len(list(inspect_path(tmp_path / "lib.whl"))) == 20
    assert opening.call_count == 1
