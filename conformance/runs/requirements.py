"""`--require` and `--allow`: which gaps in what was checked keep a verdict from standing."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from conformance.backends import registry
from conformance.model.errors import UsageError, unknown
from conformance.runs.reach import Gap, Lack, Reach

GPU, ALL = "gpu", "all"


@dataclass(frozen=True)
class Requirements:
    required: frozenset[str] = frozenset()
    """Kinds of gap, `gpu`, `all`, and backends."""
    allowed: frozenset[str] = frozenset()
    """Kinds of gap."""

    @classmethod
    def parse(cls, require: Iterable[str] = (), allow: Iterable[str] = ()) -> Self:
        required, allowed = frozenset(require), frozenset(allow)
        kinds = list(map(str, Lack))
        for name in sorted(required - {GPU, ALL, *kinds}):
            if name not in registry.names():
                raise unknown("requirement", name, [GPU, ALL, *kinds, *registry.names()])
        for name in sorted(allowed - set(kinds)):
            raise unknown("gap to allow", name, kinds)
        for name in sorted(required & allowed):
            raise UsageError(f"{name} is both required and allowed")
        return cls(required, allowed)

    @property
    def backends(self) -> frozenset[str]:
        return self.required - {GPU, ALL, *Lack}

    def unmet(self, reach: Reach, backends: Collection[str] | None = None) -> Iterator[str]:
        """A clause for each. `backends` are those that `reach` is about, if it is not about all."""
        forbidden = [gap for gap in reach.gaps if self._forbids(gap)]
        for lack, words in reach.shortfalls(forbidden).items():
            gaps = [gap for gap in forbidden if gap.lack == lack]
            if any(gap.names & self.required or not gap.is_binding for gap in gaps):
                yield f"{words}, which --require forbids"
            else:
                yield f"{words} (--allow {lack} accepts that)"
        if GPU in self.required and reach.lacks_a_gpu:
            yield "a GPU is required, but not every kernel was launched on one"
        for name in sorted(self.backends if backends is None else self.backends & set(backends)):
            if why := reach.idle_backends.get(name, None if name in reach.backends else "no cells"):
                yield f"the backend {name} is required, but did not run: {why}"

    def _forbids(self, gap: Gap) -> bool:
        if gap.is_accepted:
            return False
        unless_allowed = gap.is_binding or ALL in self.required
        return bool(gap.names & self.required) or (unless_allowed and not gap.names & self.allowed)


USUAL = Requirements()
