"""Why a cell has no verdict, which decides whether that counts against an upgrade."""

from conformance.model.result import Outcome, Result
from conformance.model.text import first_error
from conformance.model.versions import in_range, parse_range


def why(result: Result) -> str:
    """One line, which is empty for a cell that has a verdict."""
    if failure := result.compile_failure:
        ending, _, log = failure.seen.strip().partition("\n")
        return f"{failure}: {first_error(log or ending).strip()}"
    return "" if result.outcome.is_verdict else result.reason.strip().partition("\n")[0]


def is_lack_of_the_host(result: Result) -> bool:
    """Whether it is unsupported here, though another host or set of packages could run it."""
    return result.outcome == Outcome.UNSUPPORTED and not (result.unmet or result.inexpressible)


def has_expired(result: Result) -> bool:
    """Whether it is a built-in case that is only about earlier releases."""
    return not result.is_users and any(
        sign.startswith("<")
        and not in_range(result.versions.get(name, ""), sign + ".".join(map(str, bound)))
        for name, wanted in result.unmet.items()
        for sign, bound in parse_range(wanted)
    )
