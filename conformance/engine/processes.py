"""A pool of processes, for work that keeps Python itself busy, such as emulation."""

import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import TypeVar

from conformance.model.errors import HarnessError

T = TypeVar("T")


def as_they_end(tasks: Iterable[Callable[[], T]], workers: int) -> Generator[T, None, None]:
    """A task is taken only when a worker is free for it. With no workers, they run here."""
    tasks = iter(tasks)
    if not workers:
        yield from (task() for task in tasks)
        return
    others = set(multiprocessing.active_children())
    # A worker that is killed cannot clear up, so all its temporary files go in here.
    scratch = tempfile.mkdtemp(prefix="conformance-")
    spawn = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, spawn, _follow_the_parent, (scratch,))
    running: set[Future[T]] = set()
    try:
        while running := running | set(map(pool.submit, islice(tasks, workers - len(running)))):
            done, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in done)
    except BrokenProcessPool:
        raise HarnessError("a worker process died, perhaps for want of memory") from None
    finally:
        for process in set(multiprocessing.active_children()) - others if running else ():
            process.kill()
        pool.shutdown()
        shutil.rmtree(scratch, ignore_errors=True)


def _follow_the_parent(scratch: str) -> None:
    def end_with(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    tempfile.tempdir = os.environ["TMPDIR"] = scratch
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    threading.Thread(target=end_with, args=(parent,), daemon=True).start()
