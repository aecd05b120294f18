"""A case: the steps to take and the right behaviour of each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from conformance.model.check import Check
from conformance.model.inputs import Archived, Compiled, Producer, StepInput
from conformance.model.job import Action, Isolation
from conformance.model.kinds import Kind
from conformance.model.launch import Launch, Reply

Linker = Literal["nvjitlink", "driver", "cubinlinker"]
CAPTURED = "captured/"
"""Begins the id of each case that `capture` writes."""
GIVEN_AS_FILES = "given as files"
"""The `source` of a user's case that no suite holds. Its `suite` is then its first file."""


@dataclass(frozen=True, kw_only=True)
class Step(Action):
    inputs: tuple[StepInput, ...]
    producer: Producer | None = None
    """Observe this compiler instead of the cell's linker."""
    process: Isolation = "same"
    result: Literal["linked", "rejected", "any"] = "linked"
    """`any` takes either answer, where nothing specifies one. A crash is never right."""
    checks: tuple[Check, ...] = ()
    observes: tuple[Check, ...] = ()
    """Properties that nothing specifies: recorded for comparison, never a failure."""
    launches: tuple[Launch, ...] = ()
    waives: tuple[str, ...] | None = None
    """Rules of every link that this step is let off."""

    def expect(self, *checks: Check | Launch) -> Self:
        return replace(
            self,
            checks=self.checks + tuple(item for item in checks if isinstance(item, Check)),
            launches=self.launches + tuple(item for item in checks if isinstance(item, Launch)),
        )

    def rejected(self, *checks: Check) -> Self:
        return replace(self, result="rejected").expect(*checks)

    def unspecified(self, *checks: Check | Launch) -> Self:
        return replace(self, result="any").expect(*checks)

    def observe(self, *checks: Check) -> Self:
        return replace(self, observes=self.observes + checks)

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def with_compilations(self, change: Callable[[Compiled], Compiled]) -> Self:
        """This step with each compilation among its inputs changed, also inside containers."""

        def changed(item: StepInput) -> StepInput:
            match recipe := item.recipe:
                case Archived(members):
                    recipe = Archived(tuple(map(changed, members)))
                case Compiled(producer="nvfatbin"):
                    recipe = replace(recipe, sources=tuple(map(changed, recipe.sources)))
                case Compiled():
                    recipe = change(recipe)
            return replace(item, recipe=recipe)

        return replace(self, inputs=tuple(map(changed, self.inputs)))

    @property
    def can_give_post_lto_ptx(self) -> bool:
        plain_link = self.producer is None and not self.calls
        return plain_link and bool(self.options.effective.lto) and self.output != Kind.PTX


@dataclass(frozen=True, kw_only=True)
class Case:
    id: str
    steps: tuple[Step, ...]
    rule: str = ""
    source: str = ""
    """The document or report that states the rule."""
    drawn_by: tuple[str, ...] = ()
    """The arguments of the `conformance` command that draws a generated program again."""
    arch: str | None = None
    """Set when the case is about one architecture; `--arch` then moves only a captured one."""
    linker: Linker | None = None
    backends: tuple[str, ...] = ()
    """The backends that the case is about, together with `linker`. Others get no cell for it."""
    needs: Mapping[str, str] = field(default_factory=dict)
    """Version ranges by component. A cell outside one is `unsupported`."""
    unsupported: str | None = None
    """Why it can run nowhere. It then only marks a gap in what a run checks."""
    conditions: Mapping[str, Any] = field(default_factory=dict)
    """Fields of `Conditions` that the case fixes, whatever the command line says."""
    allow: Mapping[str, str] | None = None
    """The kinds of gap that it accepts for itself, each with the reason."""
    record_ptx: bool = True
    suite: str | None = None
    """The file that a user's case came from."""
    records: Mapping[str, tuple[Reply, ...]] | None = field(default=None, repr=False, compare=False)
    """The launch records that lie beside the suite file."""
