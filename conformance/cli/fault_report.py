"""Show the known faults that a user's own code meets."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from conformance.cli.output import say, wrapped

if TYPE_CHECKING:
    from conformance.diagnosis.met_faults import Met

_MOST_NAMED = 3


def show_met(met: "Sequence[Met]", whose: str) -> None:
    from conformance.model.versions import spans
    from conformance.toolkits.catalogue import stored_releases

    if not met:
        return
    say(f"Known faults that {whose} meet:")
    for one in met:
        where = ", ".join(one.where[:_MOST_NAMED]) + " and more" * bool(one.where[_MOST_NAMED:])
        releases = spans(one.releases, stored_releases())
        say(f"  {one.name} ({one.grade or 'ungraded'}) on {releases}: {where}", "red")
        say(wrapped(f"{one.reason} {one.cure}".strip(), "    "))
    say()
