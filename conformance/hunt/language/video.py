"""PTX's video instructions. The GPUs of today lack them, so the assembler expands each."""

import operator
from collections.abc import Iterator
from dataclasses import replace

from conformance.hunt.language.instructions import letter, ptx
from conformance.hunt.language.intrinsics import Compute, by_lane, lanes, saturated
from conformance.hunt.language.operations import Operation
from conformance.hunt.language.types import I32, U32, Scalar, integer


def all_video() -> Iterator[Operation]:
    return (replace(one, feature="video") for t in (I32, U32) for one in _of(t))


def _of(t: Scalar) -> Iterator[Operation]:
    s = letter(t)
    types, byte, half = f"{s}32.{s}32.{s}32", integer(8, t is I32), integer(16, t is I32)
    yield ptx(f"vadd.{types}.sat", t, t, t, gives=saturated(t, operator.add))
    yield ptx(f"vsub.{types}.sat", t, t, t, gives=saturated(t, operator.sub))
    yield ptx(f"vabsdiff.{types}.add", t, t, t, t, gives=lambda a, b, c: abs(a - b) + c)
    yield ptx(f"vmax.{types}.min", t, t, t, t, gives=lambda a, b, c: min(max(a, b), c))
    yield ptx(f"vset.{s}32.{s}32.le.add", U32, t, t, U32, gives=lambda a, b, c: (a <= b) + c)
    yield ptx(f"vshr.{s}32.{s}32.u32.clamp", t, t, U32, gives=lambda a, n: a >> min(n, 32))
    yield ptx(
        f"vsub.{types} %0, %1.b2, %2.h1;", t, t, t, name=f"vsub_parts_{s}32",
        gives=lambda a, b: lanes(a, byte)[2] - lanes(b, half)[1],
    )  # fmt: skip
    yield ptx(
        f"vmad.{types}.shr7 %0, %1.h0, %2.b1, %3;", t, t, t, t, name=f"vmad_parts_{s}32",
        gives=lambda a, b, c: lanes(a, half)[0] * lanes(b, byte)[1] + c >> 7,
    )  # fmt: skip
    for lane in (byte, half):
        count = 32 // lane.bits
        distance = by_lane(lane, saturated(lane, lambda a, b: abs(a - b)))
        code = f"vabsdiff{count}.{types}.sat %0, %1, %2, %1;"
        yield ptx(code, U32, U32, U32, gives=distance, name=f"vabsdiff{count}_sat_{s}32")
        of_lanes: dict[str, Compute] = {
            f"vsub{count}.{types}": operator.sub,
            f"vadd{count}.{types}.sat": saturated(lane, operator.add),
            f"vmin{count}.{types}": min,
            f"vset{count}.{s}32.{s}32.gt": operator.gt,
        }
        for opcode, gives in of_lanes.items():
            code, name = f"{opcode} %0, %1, %2, %1;", f"{opcode.partition('.')[0]}_{s}32"
            yield ptx(code, U32, U32, U32, gives=by_lane(lane, gives), name=name)
