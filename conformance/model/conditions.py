"""The circumstances under which a job runs."""

from dataclasses import dataclass
from enum import StrEnum

from conformance.model.errors import UsageError


class Cache(StrEnum):
    """The state of the driver's compilation cache, which nvJitLink uses too."""

    OFF = "off"
    COLD = "cold"
    WARM = "warm"


@dataclass(frozen=True, kw_only=True)
class Conditions:
    cache: Cache = Cache.OFF
    poison: bool = False
    """Fill freed and fresh heap memory with a pattern, so that misuse of it shows."""
    threads: int = 1
    """Make each link in this many threads at once."""
    repeat: int = 1
    """Run the whole job this many times, each in a new process."""
    timeout: float = 120.0
    """The seconds that each step may take."""
    memory_limit: int = 8192
    """MiB of resident memory for each process."""

    def __post_init__(self) -> None:
        for name, most in _UPPER_BOUNDS.items():
            if not 0 < getattr(self, name) <= most:
                raise UsageError(f"{name.replace('_', ' ')} must be above 0 and at most {most}")

    def differences(self) -> dict[str, object]:
        """The conditions that are not at their default."""
        usual = vars(Conditions())
        return {name: value for name, value in vars(self).items() if value != usual[name]}

    def label(self) -> str:
        """What can change a link's behaviour, as in `cache=cold,poison`. Empty by default."""
        parts = [f"cache={self.cache}"] if self.cache != Cache.OFF else []
        parts += ["poison"] if self.poison else []
        parts += [f"threads={self.threads}"] if self.threads > 1 else []
        return ",".join(parts)


_UPPER_BOUNDS = {"threads": 1024, "repeat": 100_000, "timeout": 1_000_000, "memory_limit": 2**24}
