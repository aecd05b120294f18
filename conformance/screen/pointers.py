"""Find out which words are pointers, by trying."""

from conformance.emulator import addresses
from conformance.emulator.trial import Miss, Style, Use
from conformance.screen.builds import KernelCode
from conformance.screen.hazards import logged
from conformance.screen.layout import EVERY_WORD, Layout, Sample, Word

_NEAR_NULL = 1 << 40
_MOST_LOADS = 6


def is_near_null(miss: Miss) -> bool:
    """Whether the address looks like a small number that was taken for a pointer."""
    return abs(miss.address) < _NEAR_NULL


def mended(
    layout: Layout,
    build: KernelCode,
    given: Sample,
    miss: Miss,
    parameters: list[Word],
    most_steps: float,
) -> Layout | None:
    """The layout with one more pointer: the one that moves this access into its own buffer."""
    for is_in_memory in (False, True):
        words = _loaded(layout, build, given, most_steps) if is_in_memory else parameters
        layouts = [other for word in words if (other := layout.with_pointer(word))]
        if not layouts:
            continue
        run, log = logged(
            build, [one.launch(given) for one in layouts], most_steps, Style(strict=True)
        )
        accesses = [one for one in log.all if one.pc == miss.pc]
        fitting = []
        for trial, outcome in enumerate(run.outcomes):
            start, size = run.span(trial, len(layout.holders))
            hits = any(
                ((one.places >= start) & (one.places < start + size)).any() for one in accesses
            )
            if outcome.miss and outcome.miss.pc == miss.pc:
                # A stride that is taken for the pointer moves only some of the threads.
                own = addresses.of_buffer(len(layout.holders))
                hits = abs(outcome.miss.address - own) < addresses.MIDDLE and not is_near_null(
                    outcome.miss
                )
                hits &= outcome.ending != "MISALIGNED_ADDRESS"
            if hits:
                fitting.append((len(log.of(trial)), -trial))
        if fitting:
            return layouts[-max(fitting)[1]]
    return None


def _loaded(layout: Layout, build: KernelCode, given: Sample, most_steps: float) -> list[Word]:
    """The words of memory that were loaded last, any of which may have been the pointer."""
    run, log = logged(build, [layout.launch(given)], most_steps, Style(strict=True))
    words: dict[Word, None] = {}
    for one in reversed(log.all):
        found = run.holder_at(int(one.places[0])) if one.size >= 4 and one.use is Use.LOAD else None
        if found and layout.holders[found[1]].takes_input and len(words) < _MOST_LOADS:
            number, at = found[1], found[2] - layout.holders[found[1]].in_front
            if (one.places != one.places[0]).any():
                words[Word(number, EVERY_WORD)] = None
            fits = range(at & -8, min(at + one.size, layout.holders[number].size - 7), 8)
            words |= {Word(number, place): None for place in fits if place >= 0}
    return list(words)
