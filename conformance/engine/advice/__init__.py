"""What a linker's answer means, where the cause is known. Advice never changes a verdict.

The same fault gets other codes and words from release to release, so causes are found in the
inputs. A hint is given only when the inputs show its cause and the answer fits it.
"""

from conformance.engine.advice import known, refusals, suspicions
from conformance.engine.advice.link import Link
from conformance.model.observation import StepResult
from conformance.model.result import StepRecord

__all__ = ["Link", "add_to"]


def add_to(record: StepRecord, link: Link) -> None:
    """Give a link that failed its hint, and one that succeeded its warnings."""
    met = known.met_by(link)
    record.faults = list(dict.fromkeys([*met, *known.met_by_shape(link)]))
    match link.seen.result:
        case StepResult.SUCCEEDED if link.seen.outputs:
            record.warnings += [*met.values(), *suspicions.of(link)]
            record.warnings += filter(None, [record.about_templates])
        case StepResult.TIMEOUT:
            record.hint = suspicions.slow_for_want_of_a_cubin(link) or ""
        case StepResult.REJECTED:
            record.hint = next(iter(met.values()), "") or refusals.cause(link) or ""
        case StepResult.CRASHED:
            record.hint = next(iter(met.values()), "")
