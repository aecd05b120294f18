"""A conformance suite for CUDA's device-code linkers.

The names in `__all__` and in `conformance.adapter` are the public API. Every other module is
private, and can change in any release.
"""

from typing import TYPE_CHECKING

from conformance.model import VERSION

if TYPE_CHECKING:
    from conformance.api.library import inspect, releases, support
    from conformance.api.linking import Input, Linked, LinkError, LinkWarning, link
    from conformance.api.upgrades import Upgrade, upgrade
    from conformance.binaries.describe import Description
    from conformance.binaries.resources import Resources
    from conformance.diagnosis.support.survey import Support
    from conformance.model.errors import ConformanceError
    from conformance.model.options import Options

__version__ = VERSION
__all__ = [
    "ConformanceError", "Description", "Input", "LinkError", "LinkWarning", "Linked", "Options",
    "Resources", "Support", "Upgrade", "inspect", "link", "releases", "support", "upgrade",
]  # fmt: skip


def __getattr__(name: str) -> object:
    """Load the API on first use: every worker imports this package, and needs none of it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    homes = (import_module(f"conformance.api.{one}") for one in ("linking", "library", "upgrades"))
    return next(getattr(home, name) for home in homes if hasattr(home, name))
