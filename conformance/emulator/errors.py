"""The reasons for which the emulator gives no answer."""

from conformance.model.errors import Unsupported


class Unmodelled(Unsupported):
    """The kernel does something whose meaning the emulator does not know."""

    def __str__(self) -> str:
        return f"the emulator does not model {self.args[0]}"


class Undefined(Unmodelled):
    """With these inputs, the kernel does something whose effect nobody promises."""


class Endless(Unsupported):
    """The kernel used up its budget of instructions."""
