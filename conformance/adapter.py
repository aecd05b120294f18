"""The public interface for adding a backend. See docs/api.md."""

from conformance.backends.interface import Backend, Capabilities
from conformance.backends.nvjitlink_api import flags_for as nvjitlink_flags
from conformance.model.errors import Unsupported
from conformance.model.job import Request
from conformance.model.kinds import Kind
from conformance.model.recorder import Recorder, Rejected
from conformance.model.tool import Loaded

__all__ = [
    "Backend",
    "Capabilities",
    "Kind",
    "Loaded",
    "Recorder",
    "Rejected",
    "Request",
    "Unsupported",
    "nvjitlink_flags",
]
