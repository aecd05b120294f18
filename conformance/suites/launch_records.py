"""Launch records: what a piece of machine code computed on a GPU, kept for hosts without one."""

import base64
import json
import lzma
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from conformance.binaries import cubin, limits
from conformance.model.digest import digest
from conformance.model.errors import UsageError
from conformance.model.launch import DTYPES, Argument, Launch, Reply, pack, size_of, unpack
from conformance.model.plain import from_plain, to_plain

FORMAT = 1
SUFFIX = ".launches.jsonl"
BUILT_IN = Path(__file__).parents[1] / "cases" / f"catalogue{SUFFIX}.xz"
_KIND = "launch records"

Records = Mapping[str, tuple[Reply, ...]]
"""The recorded replies by key, one for each kind of GPU."""


@dataclass(frozen=True, kw_only=True)
class _Line:
    """One reply, and every launch that gave it."""

    gpu: str
    ending: str = ""
    call: str = ""
    printed: str = ""
    arguments: tuple[str, ...] = ()
    """The computed arguments, each as `dtype:base64`."""
    keys: tuple[str, ...] = ()


def key_of(data: bytes, launch: Launch) -> str:
    """A digest of what decides a launch's values, without the GPU and the expectations."""
    arguments = list(map(_part_of_key, launch.arguments))
    settings = launch.shape, launch.shared_bytes, launch.stack_bytes, launch.seconds
    return digest(cubin.read(data).what_runs, launch.kernel, settings, arguments)[:24]


def _part_of_key(one: Argument) -> tuple[object, ...]:
    part = one.dtype, one.length, pack(one.dtype, one.values or ()), one.scalar, one.variable
    # Only where they are used, so that the keys in users' files stay what they are.
    pointers = [(pointer.at, pointer.to, pointer.offset) for pointer in one.pointers]
    return (*part, pointers, one.indirect) if pointers or one.indirect else part


def require_whole(reply: Reply, launch: Launch) -> None:
    """Refuse a record that cannot be this launch's, though it has the launch's key."""

    def described(shapes: list[tuple[str, int]]) -> str:
        return ", ".join(f"{dtype}[{length}]" for dtype, length in shapes) or "nothing"

    wanted = [(one.dtype, 0 if one.scalar else one.length) for one in launch.arguments]
    held = [(one.dtype, one.length) for one in reply.computed]
    if held != wanted and not reply.ending:
        raise UsageError(
            f"the launch records {reply.origin} are damaged: they hold {described(held)} for "
            f"{launch.kernel}, which leaves {described(wanted)}"
        )


def beside(suite: Path) -> Records | None:
    path = suite.with_suffix(SUFFIX)
    return load(path) if path.exists() else None


@cache
def built_in() -> Records:
    return load(BUILT_IN) if BUILT_IN.exists() else {}


def load(path: Path) -> dict[str, tuple[Reply, ...]]:
    records: dict[str, tuple[Reply, ...]] = {}
    place = str(path)
    try:
        data = limits.read_file(path)
        text = (lzma.decompress(data) if path.suffix == ".xz" else data).decode("utf-8-sig")
        lines = [(at, line) for at, line in enumerate(text.split("\n"), 1) if line.strip()]
        _require_header(json.loads(lines[0][1]) if lines else None)
        for number, written in lines[1:]:
            place = f"{path} at line {number}"
            line = from_plain(_Line, json.loads(written), strict=True)
            reply = _reply(line, place)
            for key in line.keys:
                records[key] = (*records.get(key, ()), reply)
    except (ValueError, lzma.LZMAError, UsageError) as error:
        # The position that the JSON parser gives is within one line.
        why = "it is no whole record" if isinstance(error, json.JSONDecodeError) else error
        raise UsageError(f"cannot read the launch records {place}: {why}") from None
    return records


def _require_header(header: object) -> None:
    if not isinstance(header, dict) or header.get("type") != _KIND:
        raise UsageError("it does not start with their header")
    if header.get("format") != FORMAT:
        raise UsageError(f"this release reads format {FORMAT}; install a newer one")


def encoded(path: Path, fresh: Iterable[tuple[str, Reply]]) -> bytes:
    """The contents of `path`, with `fresh` in place of its records for the same kind of GPU."""
    earlier = load(path) if path.exists() else {}
    replies = {(key, reply.gpu): reply for key, held in earlier.items() for reply in held}
    replies |= {(key, reply.gpu): reply for key, reply in fresh}
    keys: dict[_Line, list[str]] = {}
    for (key, _), reply in sorted(replies.items()):
        keys.setdefault(_line(reply), []).append(key)
    lines = [to_plain(replace(line, keys=tuple(shared))) for line, shared in keys.items()]
    records = [{"type": _KIND, "format": FORMAT}, *lines]
    data = "".join(json.dumps(record) + "\n" for record in records).encode()
    return lzma.compress(data) if path.suffix == ".xz" else data


def _line(reply: Reply) -> _Line:
    arguments = tuple(
        f"{one.dtype}:{base64.b64encode(pack(one.dtype, one.values or ())).decode()}"
        for one in reply.computed
    )
    said = {name: getattr(reply, name) for name in ("gpu", "ending", "call", "printed")}
    return _Line(**said, arguments=arguments)


def _reply(line: _Line, origin: str) -> Reply:
    computed = []
    for dtype, _, text in (argument.partition(":") for argument in line.arguments):
        data = base64.b64decode(text, validate=True)
        if dtype not in DTYPES or len(data) % size_of(dtype):
            raise UsageError("an argument is damaged")
        computed.append(Argument(dtype=dtype, values=tuple(unpack(dtype, data)) or None))
    said = {name: getattr(line, name) for name in ("gpu", "ending", "call", "printed")}
    return Reply(**said, computed=tuple(computed), origin=origin)
