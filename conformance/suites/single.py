"""One link of a user's inputs as a case."""

from collections.abc import Sequence
from dataclasses import replace

from conformance.model.arch import parse_arch
from conformance.model.case import Case, Step
from conformance.model.errors import UsageError, unknown
from conformance.model.failure import RULES
from conformance.model.inputs import StepInput
from conformance.model.kinds import Kind
from conformance.model.options import BOOLEANS, LISTS, Options, option_name
from conformance.suites.files import kind_named

OUTPUTS = (Kind.CUBIN, Kind.PTX, Kind.LTOIR)


def parse_options(assignments: Sequence[str], flags: Sequence[str] = ()) -> Options:
    """`NAME=VALUE` each. A bare boolean is true, and a list option may be given again."""
    values: dict[str, str] = {}
    for assignment in assignments:
        spelled, equals, value = assignment.partition("=")
        name = option_name(spelled)
        if not equals and name not in BOOLEANS:
            raise UsageError(f"option {name!r} needs a value, as in {name}=VALUE")
        if name in values and name not in LISTS:
            raise UsageError(f"option {name!r} is given twice")
        values[name] = f"{values[name]},{value}" if name in values else value if equals else "true"
    options = Options.parse(values)
    return replace(options, flags=[*(options.flags or ()), *flags]) if flags else options


def output_kind(named: str | None, options: Options) -> Kind:
    if named:
        return kind_named(named, OUTPUTS, "output")
    return Kind.PTX if options.effective.ptx else Kind.CUBIN


def link_case(
    inputs: Sequence[StepInput],
    options: Options,
    output: str | None = None,
    waive: Sequence[str] = (),
) -> Case:
    """An `arch` among the options holds for the compilers too."""
    arch = parse_arch(options.arch) if options.arch else None
    for rule in set(waive) - set(RULES):
        raise unknown("rule", rule, RULES)
    step = Step(
        inputs=tuple(inputs),
        options=replace(options, arch=None),
        output=output_kind(output, options),
        waives=tuple(waive) or None,
    )
    return Case(id="link", steps=(step,), arch=arch)
