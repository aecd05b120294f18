"""What a user's own launches say of a kernel on the two sides."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from conformance.checks.outputs import excerpt
from conformance.checks.values import UNWRITTEN, doubt_about, first_difference
from conformance.compare.pairing import Pair
from conformance.model.errors import Unsupported, UsageError
from conformance.model.failure import OF_LAUNCHES
from conformance.model.launch import Argument, Evidence, Launch, Launched
from conformance.model.result import Result
from conformance.runs import arrays
from conformance.runs.run_folder import Run


@dataclass(frozen=True, kw_only=True)
class Stated:
    """One launch that the user wrote."""

    step: int
    kernel: str
    """The kernel's name as the launch spells it."""
    on_hardware: bool
    settles: bool = False
    """Whether its values agree with an expectation, or with the old side's."""
    broke: bool = False
    mended: bool = False
    change: str = ""
    """How an output that has no expectation differs from the old side's."""
    doubt: str = ""
    """Why an output that it asks for could not be compared."""


def stated_launches(pair: Pair, old_run: Run, new_run: Run) -> Iterator[Stated]:
    assert pair.new
    earlier = pair.old.answered_launches if pair.old else {}
    for place, (launch, done) in pair.new.answered_launches.items():
        fails = _fails(pair.new, place)
        failed = bool(pair.old and _fails(pair.old, place))
        found = Stated(
            step=place[0],
            kernel=launch.kernel,
            on_hardware=done.evidence != Evidence.EMULATED,
            broke=fails and not failed and place in earlier,
            mended=failed and not fails and pair.new.is_evidenced,
        )
        if not (fails or done.reply.ending):  # otherwise its own verdict says all
            found = _compared(found, earlier.get(place), launch, done, (old_run, new_run))
        yield found


def _fails(result: Result, place: tuple[int, int]) -> bool:
    return any(f.check in OF_LAUNCHES and (f.step, f.launch or 1) == place for f in result.failures)


def _compared(
    found: Stated,
    before: tuple[Launch, Launched] | None,
    launch: Launch,
    done: Launched,
    runs: tuple[Run, Run],
) -> Stated:
    unstated = [one for one in launch.arguments if not one.is_expected and not one.scalar]
    only_recorded = any(one.is_bare_output for one in unstated)
    expects = any(one.is_expected for one in launch.arguments) and not only_recorded
    try:
        if not found.on_hardware and _is_in_doubt(launch, done, runs[1]):
            expects = False
        change = _change(before, launch, done, runs) if unstated or done.reply.printed else None
    except (Unsupported, UsageError) as lack:
        matters = only_recorded or not (expects or launch.prints)
        doubt = f"what {launch.kernel} computes {lack}" if matters else ""
        return replace(found, settles=expects, doubt=doubt)
    was_compared = bool(unstated) and not any(one.is_expected for one in launch.arguments)
    return replace(
        found,
        settles=not change and (expects or was_compared or only_recorded),
        change=change or "",
    )


def _is_in_doubt(launch: Launch, done: Launched, run: Run) -> bool:
    read = run.intact_artifact
    whole = replace(launch, arguments=arrays.whole(launch.arguments, read))
    reply = replace(done.reply, computed=arrays.whole(done.reply.computed, read))
    return bool(doubt_about(whole, reply))


def _change(
    before: tuple[Launch, Launched] | None, launch: Launch, done: Launched, runs: tuple[Run, Run]
) -> str | None:
    """Raises `Unsupported` with the end of a sentence, where nothing can be concluded."""
    if before is None or before[0] != launch:
        raise Unsupported("has nothing to be compared with: the old run has no such launch")
    was, now = before[1].reply, done.reply
    if was.ending:
        raise Unsupported(f"has nothing to be compared with: it ended with {was.ending} before")
    if not was.steady:
        raise Unsupported("differs from one launch to the next")
    if was.unwritten:
        raise Unsupported(f"{UNWRITTEN} on the old side")
    if not now.steady:
        return "it now differs from one launch to the next"
    if now.unwritten:
        return f"it now {UNWRITTEN}"
    old = arrays.whole(was.computed, runs[0].intact_artifact)
    new = arrays.whole(now.computed, runs[1].intact_artifact)
    change = _first_change(launch, old, new, with_margins=True)
    if not change and sorted(was.printed.splitlines()) != sorted(now.printed.splitlines()):
        change = f"it prints {excerpt(now.printed)}, not {excerpt(was.printed)} as before"
    # A GPU and the emulator may take threads in another order, and both be right.
    if change and (before[1].evidence == Evidence.EMULATED) != (done.evidence == Evidence.EMULATED):
        raise Unsupported("differs, but a GPU ran one side and the emulator the other")
    if not change and _first_change(launch, old, new, with_margins=False):
        raise Unsupported("differs by no more than approximate instructions could explain")
    return change


def _first_change(
    launch: Launch, old: tuple[Argument, ...], new: tuple[Argument, ...], with_margins: bool
) -> str | None:
    for place, (argument, had, has) in enumerate(zip(launch.arguments, old, new, strict=False), 1):
        both = [one.margins for one in (had, has) if one.margins and with_margins]
        margins = list(map(sum, zip(*both, strict=True)))
        found = first_difference(argument, had.values or (), has.values, margins)
        if found and not argument.is_expected:
            return f"{argument.title(place)}{found} as before"
    return None
