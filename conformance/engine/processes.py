"""The one pool of processes, for all parallel work but whole runs, which go through xdist."""

import multiprocessing
import os
import pickle
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from conformance.model import host
from conformance.model.errors import HarnessError

T = TypeVar("T")
Item = TypeVar("Item")


def workers_for(tasks: int, asked: int | None) -> int:
    """How many processes are worth starting: none for one task. `None` asks for every core."""
    count = min(host.cores() if asked is None else asked, tasks)
    return count if count > 1 else 0


def in_order(work: Callable[[Item], T], items: Iterable[Item], workers: int) -> Iterator[T]:
    """Like `map`. Each result is given as soon as it and those before it are there."""
    if not workers:
        yield from map(work, items)
        return
    with tempfile.TemporaryDirectory(prefix="conformance-") as scratch:
        # In a file, so that each worker reads it once, however much it holds.
        (stored := Path(scratch, "work")).write_bytes(pickle.dumps(work))
        tasks = (partial(_numbered, stored, at, item) for at, item in enumerate(items))
        waiting: dict[int, T] = {}
        due = 0
        with closing(as_they_end(tasks, workers)) as endings:
            for at, done in endings:
                waiting[at] = done
                while due in waiting:
                    yield waiting.pop(due)
                    due += 1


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


def _numbered(stored: Path, at: int, item: object) -> tuple[int, Any]:
    return at, _work_in(stored)(item)


@cache
def _work_in(stored: Path) -> Any:
    return pickle.loads(stored.read_bytes())


def _follow_the_parent(scratch: str) -> None:
    def end_with(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    tempfile.tempdir = os.environ["TMPDIR"] = scratch
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    threading.Thread(target=end_with, args=(parent,), daemon=True).start()
