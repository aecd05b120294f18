"""What every successful link owes, without being asked. A step can waive a rule by its name."""

import re
from collections.abc import Iterator, Sequence

from conformance.checks.logic import Not
from conformance.checks.outputs import cubin_of, demangled, excerpt, named
from conformance.checks.symbols import LeavesUndefined, Resolved
from conformance.model.case import Step
from conformance.model.failure import Failure
from conformance.model.kinds import Kind
from conformance.model.launch import Launch
from conformance.model.observation import SUCCESS, Account, Observation, StepResult

# The label that starts a diagnostic. A file or symbol that is named "error" is not one.
_ERROR = re.compile(
    r"^(?:(?:@\w@|\w+ +|.*, line \d+; )?(?:error|fatal) *:|ERROR(?::| \d+ in )).*", re.MULTILINE
)
# Each release adds system calls, under the prefixes that NVIDIA keeps for itself.
_FROM_THE_DRIVER = re.compile(
    r"malloc|free|vf?printf|__assertfail|__profile|cnp[A-Z]\w+|cuda[A-Z]\w+"
)
# Under LTO the assembler defines such a variable itself, as zero, and only warns.
_INVENTED = re.compile(r"Unresolved extern variable '([^'\n]+)' in whole program")


def broken_by(step: Step, seen: Observation) -> list[Failure]:
    found = [] if step.producer else [*reported_errors(seen), *invented_variables(seen)]
    if seen.outputs.get(Kind.CUBIN):
        cubin = cubin_of(seen)
        found += missing_kernels(step.launches, cubin.kernels)
        is_final = cubin.type == "exec" and not step.options.effective.incremental
        if (
            is_final
            and _all_calls_succeeded(seen)
            and not (step.producer or _states_undefined(step))
        ):
            weak = {symbol.name for symbol in cubin.symbols if symbol.binding == "weak"}
            found += undefined_symbols([name for name in cubin.undefined if name not in weak])
    return [failure for failure in found if failure.check not in (step.waives or ())]


def reported_errors(seen: Account) -> Iterator[Failure]:
    found = _ERROR.search(f"{seen.stderr}\n{seen.error_log}")
    if found and _all_calls_succeeded(seen):
        wanted = "not succeed after it reports an error"
        yield Failure(check="no_error", wanted=wanted, seen=f"it printed {excerpt(found[0])}")


def invented_variables(seen: Account) -> Iterator[Failure]:
    if _all_calls_succeeded(seen):
        said = f"{seen.info_log}\n{seen.error_log}\n{seen.stderr}"
        yield from undefined_symbols(sorted(set(_INVENTED.findall(said))))


def undefined_symbols(undefined: Sequence[str]) -> Iterator[Failure]:
    if names := [name for name in undefined if not _FROM_THE_DRIVER.fullmatch(name)]:
        wanted = "leave undefined only what the driver supplies"
        yield Failure(
            check="no_undefined",
            wanted=wanted,
            names=tuple(names),
            seen=f"undefined: {demangled(names)}",
        )


def missing_kernels(launches: Sequence[Launch], kernels: Sequence[str]) -> Iterator[Failure]:
    for name in dict.fromkeys(launch.kernel for launch in launches):
        if len(found := named(name, kernels)) != 1:
            seen = f"the name fits {demangled(found)}" if found else f"it has {demangled(kernels)}"
            wanted = f"have the kernel {name}, which is to be launched"
            yield Failure(check="kernel_exists", wanted=wanted, where=name, seen=seen)


def _all_calls_succeeded(seen: Account) -> bool:
    return seen.result == StepResult.SUCCEEDED and set(seen.returns) <= {SUCCESS}


def _states_undefined(step: Step) -> bool:
    """The step's own check of this replaces the rule."""
    inner = (check.check if isinstance(check, Not) else check for check in step.checks)
    return any(isinstance(check, Resolved) for check in inner) or any(
        isinstance(check, LeavesUndefined) for check in step.checks
    )
