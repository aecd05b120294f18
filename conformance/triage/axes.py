"""What a bisection moves along: the linker's releases, the producer's, or a wrapper's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from conformance import toolkits
from conformance.engine.targets import Choice, wrapper_packages
from conformance.model.errors import UsageError, unknown
from conformance.model.versions import numbers
from conformance.toolkits import Toolkit, published
from conformance.toolkits.components import normalised

LINKER, PRODUCER = "linker", "producer"


@dataclass(frozen=True)
class Axis:
    moves: str
    releases: Sequence[str]
    """Exact, in order from the good end to the bad one."""
    choice_at: Callable[[str], Choice]
    is_on_disk: Callable[[str], bool] = lambda release: False


def between(good: str, bad: str, moves: str, choice: Choice) -> Axis:
    if moves in (LINKER, PRODUCER):
        return _toolkit_axis(_one_toolkit(good), _one_toolkit(bad), moves, choice)
    return _wrapper_axis(good, bad, normalised(moves), choice)


def _one_toolkit(name: str) -> Toolkit:
    found = toolkits.resolve([name])
    if len(found) != 1:
        raise UsageError(f"--good and --bad each take one toolkit, and {name} is {len(found)}")
    return found[0]


def _toolkit_axis(good: Toolkit, bad: Toolkit, moves: str, choice: Choice) -> Axis:
    if choice.toolkits if moves == LINKER else choice.producers:
        flag = "--toolkit" if moves == LINKER else "--producer"
        raise UsageError(f"--good and --bad choose the {moves}; leave out {flag}")
    inner = _strictly_between(toolkits.releases(), good.version, bad.version)
    releases = _distinct_ends(good.name, inner, bad.name)
    # A linker takes what older producers make, but not always what newer ones do.
    linkers = choice.toolkits or [max(good, bad, key=lambda end: numbers(end.version)).name]

    def choice_at(release: str) -> Choice:
        if moves == LINKER:
            return replace(choice, toolkits=[release])
        return replace(choice, toolkits=linkers, producers=[release])

    return Axis(moves, releases, choice_at, published.is_cached)


def _wrapper_axis(good: str, bad: str, package: str, choice: Choice) -> Axis:
    known = wrapper_packages(choice.backends)
    if package not in known:
        raise unknown("thing to move", package, [LINKER, PRODUCER, *known])
    if any(normalised(pin.partition("==")[0].strip()) == package for pin in choice.pins):
        raise UsageError(f"--good and --bad choose the version of {package}; leave out its --with")
    offered = toolkits.wrapper_releases(package)
    good, bad = (_wrapper_release(package, end, offered) for end in (good, bad))
    return Axis(
        package,
        _distinct_ends(good, _strictly_between(offered, good, bad), bad),
        lambda release: replace(choice, pins=[*choice.pins, f"{package}=={release}"]),
    )


def _wrapper_release(package: str, name: str, offered: list[str]) -> str:
    """The release that a name means. As with toolkits, `1.2` is the newest `1.2.*`."""
    if name in offered:
        return name
    if matching := [version for version in offered if version.startswith(f"{name}.")]:
        return matching[-1]
    raise unknown(f"version of {package}", name, offered)


def _strictly_between(ascending: list[str], good: str, bad: str) -> list[str]:
    low, high = sorted([numbers(good), numbers(bad)])
    inner = [release for release in ascending if low < numbers(release) < high]
    return inner if numbers(good) == low else inner[::-1]


def _distinct_ends(good: str, inner: list[str], bad: str) -> list[str]:
    if good == bad:
        raise UsageError(f"--good and --bad are both {good}")
    return [good, *inner, bad]
