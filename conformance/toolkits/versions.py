"""Compare CUDA's version numbers. Plain tuples, because `packaging` is slow to import."""

from collections.abc import Iterable

from conformance.model.versions import numbers


def minor_of(version: str) -> tuple[int, int]:
    major, minor = (*numbers(version), 0, 0)[:2]
    return major, minor


def ascending(versions: Iterable[str]) -> list[str]:
    return sorted(set(versions), key=lambda version: (numbers(version), version))


def newest_of_each_minor(versions: Iterable[str]) -> list[str]:
    return list({minor_of(version): version for version in ascending(versions)}.values())


def closest(versions: Iterable[str], wanted: str) -> str:
    """The version that differs least from `wanted`, from the left; the newer of two as close."""

    def distance(version: str) -> list[int]:
        gaps = [own - other for own, other in zip(numbers(version), numbers(wanted), strict=False)]
        for place, gap in enumerate(gaps):
            if gap:
                # Past the first difference, the last of an older series or the first of a newer.
                rest = numbers(version)[place + 1 :]
                return [-place, abs(gap), -gap, *(n if gap > 0 else -n for n in rest)]
        return [-len(gaps)]

    return min(reversed(ascending(versions)), key=distance)


def companion(versions: Iterable[str], linker: str, *, or_older: bool) -> str | None:
    """The version to use beside `linker`: never of a newer minor, nor of another major."""
    newest = minor_of(linker)
    oldest = (newest[0], 0) if or_older else newest
    usable = [version for version in versions if oldest <= minor_of(version) <= newest]
    return closest(usable, linker) if usable else None
