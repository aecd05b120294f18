"""Private: what a linker's answer means, where the cause is known."""

from collections.abc import Mapping

from conformance.model.job import Request
from conformance.model.observation import Observation


def hint(request: Request, seen: Observation, versions: Mapping[str, str]) -> str:
    """One line of cause and cure for a refusal, or nothing."""
    return ""


def warnings(request: Request, seen: Observation) -> list[str]:
    """What is suspect about a link that succeeded."""
    return ["the link succeeded, but printed to stderr"] if seen.outputs and seen.stderr else []
