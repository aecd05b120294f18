"""Read NumPy's `.npy` files of plain numbers, without needing NumPy."""

import ast
import math
import struct
from pathlib import Path
from typing import NamedTuple

from conformance.binaries import limits
from conformance.model.errors import UsageError
from conformance.model.launch import DTYPES, Number

_MAGIC = b"\x93NUMPY"


class NpyArray(NamedTuple):
    dtype: str
    elements: tuple[Number, ...]
    """The elements, in the order in which they lie in memory."""
    order: str
    """`rows` or `columns`, or nothing where the two are the same."""


def read(path: Path) -> NpyArray:
    data = limits.read_file(path)
    try:
        if not data.startswith(_MAGIC):
            raise ValueError("it does not start as one")
        length = struct.Struct("<H" if data[6] == 1 else "<I")
        start = 8 + length.size + length.unpack_from(data, 8)[0]
        header = ast.literal_eval(data[8 + length.size : start].decode().strip())
        described = str(header["descr"])
        dtype = f"{described[1].replace('b', 'u')}{int(described[2:]) * 8}"
        if dtype not in DTYPES:
            raise ValueError(f"its type {described} is none of {', '.join(DTYPES)}")
        order = ">" if described[0] == ">" else "<"
        layout = f"{order}{math.prod(header['shape'])}{DTYPES[dtype]}"
        is_flat = sum(size > 1 for size in header["shape"]) < 2
        by = "" if is_flat else "columns" if header["fortran_order"] else "rows"
        return NpyArray(dtype, struct.unpack(layout, data[start:]), by)
    except (ValueError, TypeError, LookupError, SyntaxError, struct.error) as error:
        raise UsageError(f"cannot read {path} as a .npy file of numbers: {error}") from None
