"""How long work tells a command what it has done so far."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Progress = Callable[[str, int], AbstractContextManager[Callable[[str], None]]]
"""Takes a title and a total, and gives the function that counts one."""


def unseen(title: str, total: int) -> AbstractContextManager[Callable[[str], None]]:
    return nullcontext(lambda status: None)
