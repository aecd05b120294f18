"""The arguments that a kernel takes and must give, in whichever language it is written."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from conformance.hunt.language import oracle, tree, walks
from conformance.hunt.language.types import I32, Number, Scalar

Role = Literal["in", "out", "uniform", "table"]


@dataclass
class Parameter:
    name: str
    type: Scalar
    role: Role
    values: list[Number] = field(default_factory=list)


class Row(NamedTuple):
    """A stretch of a buffer with one value for each thread."""

    parameter: Parameter
    start: int


class Signature:
    """Runs the oracle, and gives each input and observed value its place among the parameters."""

    def __init__(self, program: tree.Program) -> None:
        meaning = oracle.evaluate(program)
        self.needs_guard = meaning.needs_guard
        self.parameters: list[Parameter] = []
        observed = [one for probe in program.probes for one in probe.observed]
        self.outputs = [
            self._row("out", tree.scalar_type(one), [value + 0 for value in values])
            for one, values in zip(observed, meaning.observed, strict=True)
        ]
        self.names: dict[tree.Given, str] = {}
        self._entries = 0
        self.loads = [self._loads(probe) for probe in program.probes]
        """For each probe, the inputs that it is the first to read from a buffer."""
        if table := list[Number](map(tree.Lookup.entry, range(self._entries))):
            self.parameters.append(Parameter("table", I32, "table", table))

    def _loads(self, probe: tree.Probe) -> dict[tree.Given, Row]:
        rows = {}
        for one in walks.walk(probe):
            if isinstance(one, tree.Lookup):
                self._entries = max(self._entries, one.length)
            elif isinstance(one, tree.Given) and one not in self.names:
                name = self.names[one] = f"x{len(self.names)}"
                if one.uniform:
                    self.parameters.append(Parameter(name, one.type, "uniform", [*one.values]))
                else:
                    rows[one] = self._row("in", one.type, [*one.values])
        return rows

    def _row(self, role: Role, of: Scalar, values: list[Number]) -> Row:
        name = f"{role}_{of.name}"
        if not any(parameter.name == name for parameter in self.parameters):
            self.parameters.append(Parameter(name, of, role))
        buffer = next(one for one in self.parameters if one.name == name)
        buffer.values += values
        return Row(buffer, len(buffer.values) - len(values))
