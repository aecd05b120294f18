"""What a user's kernels compute on each side, and what the screen suspects of the rest."""

from collections.abc import Iterator

from conformance.binaries.names import demangle
from conformance.checks.outputs import excerpt, named
from conformance.checks.values import first_difference
from conformance.compare.changes import Change, Difference
from conformance.compare.figures import lasting_name
from conformance.compare.pairing import Pair
from conformance.compare.snapshots import Snapshot
from conformance.diagnosis.screen import Suspect, screen
from conformance.model.errors import Unsupported, UsageError
from conformance.model.launch import Launch, Reply
from conformance.runs import arrays
from conformance.runs.reach import Lack, Reach
from conformance.runs.run_folder import Run


def differences(pair: Pair, old_run: Run, new_run: Run, reach: Reach) -> Iterator[Difference]:
    """Adds to `reach` what could not be compared or screened."""
    new, case = pair.new, pair.row.case
    if not (new and new.is_users and new.outcome.is_verdict):
        return
    earlier = (
        {at: (one, done.reply) for at, (one, done) in pair.old.launches.items()} if pair.old else {}
    )
    judged: dict[int, list[str]] = {}
    for place, (launch, done) in new.launches.items():
        reply = done.reply
        if reply.ending:
            continue  # the launch's own verdict covers that, and it left no values
        unstated = [one for one in launch.arguments if not one.is_expected and not one.scalar]
        only_recorded = any(one.is_bare_output for one in unstated)
        settled = any(one.is_expected for one in launch.arguments) and not only_recorded
        if unstated or reply.printed:
            try:
                change = _changed(earlier.get(place), launch, reply, old_run, new_run)
            except (Unsupported, UsageError) as lack:
                if only_recorded or not (settled or launch.prints):
                    reach.miss(Lack.VALUES, f"what {launch.kernel} computes {lack}", case)
            else:
                settled = True
                cause = f"{demangle(launch.kernel)} computes other values"
                yield from [Difference(Change.VALUES_CHANGED, cause, change)] if change else ()
        if settled:
            judged.setdefault(place[0], []).append(launch.kernel)
    try:
        yield from _new_suspects(pair, judged, old_run, new_run, reach)
    except (Unsupported, UsageError) as lack:
        reach.miss(Lack.SCREEN, str(lack), case)


def _changed(
    before: tuple[Launch, Reply] | None, launch: Launch, reply: Reply, old_run: Run, new_run: Run
) -> str | None:
    if before is None or before[0] != launch:
        raise Unsupported("has nothing to be compared with: the old run has no such launch")
    was = before[1]
    if was.ending:
        raise Unsupported(f"has nothing to be compared with: it ended with {was.ending} before")
    if not was.steady:
        raise Unsupported("differs from one launch to the next")
    if not reply.steady:
        return "it now differs from one launch to the next"
    old = arrays.whole(was.computed, old_run.intact_artifact)
    new = arrays.whole(reply.computed, new_run.intact_artifact)
    for place, (argument, had, has) in enumerate(zip(launch.arguments, old, new, strict=False), 1):
        if argument.is_expected:
            continue
        if found := first_difference(argument, had.values or (), has.values):
            return f"{argument.title(place)}{found} as before"
    if sorted(was.printed.splitlines()) != sorted(reply.printed.splitlines()):
        return f"it prints {excerpt(reply.printed)}, not {excerpt(was.printed)} as before"
    return None


def _new_suspects(
    pair: Pair, judged: dict[int, list[str]], old_run: Run, new_run: Run, reach: Reach
) -> Iterator[Difference]:
    assert pair.new
    suspects = [
        suspect
        for step, suspect in _suspects(pair.new, new_run)
        # Its values have the last word. Which kernel calls a device function is not known.
        if not any(
            not suspect.is_kernel or named(k, [suspect.function]) for k in judged.get(step, ())
        )
    ]
    reach.done["screened"] += any("cubin" in step.artifacts for step in pair.new.result.steps)
    earlier = _suspects(pair.old, old_run) if suspects and pair.old else ()
    known = {(lasting_name(suspect.function), suspect.pattern) for _, suspect in earlier}
    for suspect in suspects:
        where = demangle(suspect.function)
        if (lasting_name(suspect.function), suspect.pattern) in known:
            reach.miss(
                Lack.PASS, f"{where} is suspect on both sides: {suspect.pattern}", pair.row.case
            )
        else:
            detail = f"{where} holds {suspect.instruction}"
            yield Difference(
                Change.SUSPECT, str(suspect.pattern), detail, fault=suspect.pattern.fault
            )


def _suspects(cell: Snapshot, run: Run) -> Iterator[tuple[int, Suspect]]:
    for number, step in enumerate(cell.result.steps, 1):
        if name := step.artifacts.get("cubin"):
            yield from ((number, one) for one in screen(run.intact_artifact(name)))
