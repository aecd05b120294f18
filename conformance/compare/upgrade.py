"""Repeat the cells that an upgrade changed, and time its links."""

from collections.abc import Sequence

from conformance.compare.diff import Joined
from conformance.compare.limits import TIME, Limit
from conformance.compare.pairing import Pair
from conformance.compare.reruns import Rerunner, affordable, in_doubt
from conformance.compare.timing import Timing
from conformance.model.progress import Progress
from conformance.model.text import counted


def repeat_changes(joined: Joined, rerunner: Rerunner, progress: Progress) -> None:
    places = [at for at in in_doubt(joined.pairs) if not rerunner.has_repeated(joined.pairs[at])]
    with progress("Repeating what changed", len(places)) as advance:
        for place in places:
            joined.pairs[place] = rerunner.with_other_endings(joined.pairs[place])
            advance("")


def time_links(
    joined: Joined, rerunner: Rerunner, limits: Sequence[Limit], progress: Progress
) -> dict[Pair, Timing]:
    candidates = rerunner.worth_timing(joined.pairs)
    chosen = candidates if any(one.name == TIME for one in limits) else affordable(candidates)
    timings, failed = {}, {}
    with progress("Timing", len(chosen)) as advance:
        for pair in chosen:
            found = rerunner.time(pair)
            if isinstance(found, Timing):
                timings[pair] = found
            else:
                failed[pair] = found
            advance("")
    if failed:
        joined.pairs = [failed.get(pair, pair) for pair in joined.pairs]
        joined.notes.append(
            f"{counted(len(failed), 'cell')} passed in the run folders, and then not while being "
            f"timed, such as {next(iter(failed)).row}. That ending counts, and there is no time."
        )
    if len(chosen) < len(candidates):
        joined.notes.append(
            f"Timed {len(timings):,} of {len(candidates):,} cells: those whose first times "
            "differed most, within two minutes. --max-growth time=... times them all."
        )
    return timings
