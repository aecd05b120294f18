"""One step of a case: a link, or a compilation that is itself under test."""

from collections.abc import Sequence
from typing import Any, get_args

from conformance import checks
from conformance.model import tables
from conformance.model.case import Step
from conformance.model.check import Place, flattened, read_checks
from conformance.model.errors import UsageError, unknown
from conformance.model.failure import RULES
from conformance.model.inputs import Producer
from conformance.model.job import Isolation
from conformance.model.kinds import Kind
from conformance.model.options import Options
from conformance.model.session import CALLS
from conformance.model.tables import Table, each, one_of, text
from conformance.suites import files, single
from conformance.suites.inputs import CompileSetting, InputReader, named_arch, read_compile
from conformance.suites.launches import LaunchReader

KEYS = (
    "inputs", "options", "compile", "output", "expect", "observe", "launch",
    "process", "times", "calls", "settings", "producer", "linker_arch", "waive",
)  # fmt: skip
MOST_TIMES = 1_000_000

_LINKER_CALLS = CALLS | {"version"}
_NVVM_CALLS = _LINKER_CALLS | {"verify", "ir_version", "llvm_version", "error_strings"}
_MADE_BY = {
    "nvrtc": (Kind.PTX, Kind.CUBIN, Kind.LTOIR),
    "nvvm": (Kind.PTX, Kind.LTOIR),
    "numba": (Kind.PTX, Kind.LTOIR),
    "nvcc": (Kind.OBJECT, Kind.ARCHIVE, Kind.FATBIN),
    "nvfatbin": (Kind.FATBIN,),
}
_read_output = one_of("output", single.OUTPUTS)
_read_process = one_of("process", get_args(Isolation))
_read_producer = one_of("producer", get_args(Producer))
_read_times = tables.whole(1, MOST_TIMES)
_read_result = one_of("result", ("linked", "rejected", "any"))


def read_options(value: Any) -> dict[str, Any]:
    given = {name: str(v) if name == "arch" else v for name, v in tables.settings(value).items()}
    options = Options.parse(given).given()
    if options.get("arch"):  # empty means that the linker is told no architecture
        options["arch"] = tables.within("arch", named_arch, options["arch"])
    return options


def read_step(
    given: Table, earlier: Sequence[Step], reader: InputReader, launches: LaunchReader
) -> Step:
    typed = given.merged("options", read_options)
    typed["arch"] = given.get("linker_arch", text, typed.get("arch"))
    options = Options(**typed)
    producer = given.get("producer", _read_producer, None)
    usual = {
        "as": files.default_compile_kind(options),
        "enabled": producer in (None, "nvfatbin"),  # the others take the sources themselves
    }
    compile_settings = usual | given.merged("compile", read_compile)
    setting = CompileSetting(compile_settings, [step.output for step in earlier])
    inputs = given.require("inputs", lambda value: reader.read(value, setting))
    if producer:
        output = given.get("output", one_of("output", _MADE_BY[producer]), _MADE_BY[producer][0])
    else:
        output = given.get("output", _read_output, single.output_kind(None, options))

    known_calls = _NVVM_CALLS if producer == "nvvm" else _LINKER_CALLS
    calls = given.get("calls", each(lambda value: _call(value, known_calls, len(inputs))), ())
    place = Place(len(earlier), len(calls))
    expected = given.merged("expect", lambda value: _read_expect(value, place))
    observed = given.merged("observe", lambda value: read_checks(value, place))
    step = Step(
        inputs=inputs,
        options=options,
        output=output,
        calls=calls,
        extras=given.merged("settings", tables.settings),
        times=given.get("times", _read_times, 1),
        producer=producer,
        process=given.get("process", _read_process, "same"),
        result=expected.pop("result", "linked"),
        checks=flattened(expected),
        observes=flattened(observed),
        launches=given.get("launch", each(launches), ()),
        waives=given.get("waive", each(one_of("rule", RULES)), None),
    )
    _require_sense(step)
    return step


def _read_expect(value: Any, place: Place) -> dict[str, Any]:
    """The `result`, and the checks by key. In a list of tables, the first holds the result."""
    first, *others = tables.some(tables.table)(value)
    given = Table(first, ("result", *checks.KEYS))
    result = given.get("result", _read_result, None)
    rest = {key: item for key, item in given.values.items() if key != "result"}
    found = read_checks([rest, *others] if others else rest, place)
    return found | ({"result": result} if result else {})


def _call(value: Any, known: frozenset[str], inputs: int) -> str:
    name, colon, position = text(value).partition(":")
    if name not in known:
        raise unknown("call", name, sorted(known))
    if not colon:
        return name
    if name != "add" or not position.isdecimal() or not 1 <= int(position) <= inputs:
        raise UsageError(f"cannot read {value!r}; 'add:N' adds input N, from 1 to {inputs}")
    return f"add:{int(position) - 1}"


def _require_sense(step: Step) -> None:
    if step.launches and (step.output != Kind.CUBIN or step.result == "rejected"):
        raise UsageError("launch: only a step that gives a cubin can launch a kernel")
    if step.producer in ("nvrtc", "nvcc", "numba") and len(step.inputs) != 1:
        raise UsageError(f"inputs: {step.producer} takes one source, not {len(step.inputs)}")
    if step.producer == "numba" and not {"function", "signature"} <= step.extras.keys():
        raise UsageError("settings: numba needs 'function' and 'signature'")
