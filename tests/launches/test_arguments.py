"""The keys of `launch`."""

import math
import struct

import pytest

from conformance.model.errors import UsageError
from conformance.model.launch import pack, unpack
from conformance.suites import reader
from conformance.suites.launches import read_launch


def npy(descr, shape, data, fortran=False):
    header = f"{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + data


@pytest.fixture
def read(tmp_path):
    (tmp_path / "big.npy").write_bytes(npy(">f4", (2, 2), struct.pack(">4f", 1, 2, 3, -0.5)))
    (tmp_path / "turned.npy").write_bytes(npy("<f2", (2, 2), bytes(8), fortran=True))
    (tmp_path / "cut.npy").write_bytes(npy("<i4", (2,), b"\0" * 4))
    (tmp_path / "objects.npy").write_bytes(npy("|O", (1,), b""))
    return lambda **keys: read_launch({"kernel": "entry", **keys}, tmp_path)


def test_three_dimensions(read):
    assert read(grid=[2, 3], block=[4, 5, 6]).shape == (2, 3, 1, 4, 5, 6)


def test_an_array_from_a_file_brings_its_dtype(read):
    (argument,) = read(arguments={"expect": "big.npy"}).arguments
    assert (argument.dtype, argument.expect) == ("f32", (1, 2, 3, -0.5))


def test_a_seed_gives_the_same_values_in_every_release(read):
    (argument,) = read(arguments={"seed": 1, "count": 5, "range": [-9, 9]}).arguments
    assert argument.values == (-7, 7, 5, -5, 0)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"block": [32, 32, 2]}, "at most 1,024 threads"),
        ({"grid": [1, 1, 1, 1]}, "three dimensions"),
        ({"prints": ""}, "empty text"),
        ({"arguments": {"expect": 1, "tolerance": 2}}, "below 2"),
        ({"error": "asert"}, "did you mean 'ASSERT'"),
        ({"grid": [1, 70000]}, "at most 65,535"),
        ({"arguments": {"values": "cut.npy"}}, "cannot read .*cut.npy"),
        ({"arguments": {"values": "objects.npy"}}, "cannot read .*objects.npy"),
        ({"arguments": {"values": "big.npy", "dtype": "i32"}}, "holds f32, not i32"),
        ({"arguments": [{"values": "turned.npy"}, {"expect": "big.npy"}]}, "stored by columns"),
        ({"arguments": {"seed": 1}}, "'seed' and 'count'"),
        ({"arguments": {"seed": 1, "count": 2, "range": [0, 300], "dtype": "u8"}}, "does not fit"),
        ({"arguments": {"values": [1], "count": 2}}, "'count' is 2"),
        ({"arguments": {"count": 1, "scalar": True}}, "scalar"),
        ({"arguments": {"values": [7e4], "dtype": "f16"}}, "does not fit"),
        ({"arguments": {"values": [3.4e38], "dtype": "bf16"}}, "does not fit"),
        ({"arguments": {"values": [0], "pointers": {"to": 1}}}, "no room for one at byte 0 of 4"),
        ({"arguments": {"values": [0, 0], "pointers": {"to": 2}}}, "argument 2 is no buffer"),
        ({"arguments": {"count": 2, "pointers": {"to": 1}}}, "written into 'values'"),
        ({"arguments": {"count": 2, "indirect": True}}, "no 'pointers' lead to it"),
    ],
)
def test_a_mistake_is_named(read, keys, message):
    with pytest.raises(UsageError, match=message):
        read(**keys)


@pytest.mark.parametrize(
    ("dtype", "value", "bits"),
    [
        ("f16", 1.5, 0x3E00),
        ("f16", 6e-8, 0x0001),
        ("bf16", -2, 0xC000),
        ("bf16", -0.0, 0x8000),
        ("bf16", 1 + 2**-8, 0x3F80),  # a tie goes to the even one
        ("bf16", 1 + 2**-8 + 2**-40, 0x3F81),  # which an f32 on the way would make a tie
        ("bf16", 2**-133, 0x0001),
        ("bf16", math.inf, 0x7F80),
    ],
)
def test_half_types_are_rounded_once(read, dtype, value, bits):
    (argument,) = read(arguments={"dtype": dtype, "values": value}).arguments
    assert argument.before() == struct.pack("<H", bits)


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_every_half_but_a_nan_is_read_and_written_as_it_is(dtype):
    every = struct.pack("<65536H", *range(65536))
    numbers = unpack(dtype, every)
    again = struct.unpack("<65536H", pack(dtype, numbers))
    assert all(bits == again[bits] for bits, one in enumerate(numbers) if not math.isnan(one))
    assert list(map(math.isnan, unpack(dtype, pack(dtype, numbers)))) == [*map(math.isnan, numbers)]


def test_variants_share_their_seeded_numbers(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void entry() {}")
    (tmp_path / "suite.toml").write_text(
        '[[case]]\nid = "a"\ninputs = "k.cu"\nmatrix = { opt_level = [0, 3] }\n'
        'launch = { kernel = "entry", arguments = { seed = 1, count = 9 } }'
    )
    one, other = (case.steps[0].launches[0] for case in reader.load(tmp_path / "suite.toml").cases)
    assert one.arguments[0].values is other.arguments[0].values
