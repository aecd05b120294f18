"""The error of every reader."""

from conformance.model.errors import UsageError


class FormatError(UsageError):
    """The data is damaged, past a limit, or not of the format that was asked for."""
