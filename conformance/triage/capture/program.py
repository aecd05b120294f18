"""Run a program under the recorder, and otherwise as the shell would have."""

import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from conformance.model.digest import digest
from conformance.model.errors import HarnessError, UsageError
from conformance.toolkits import cache, store
from conformance.triage.capture.journal import JOURNAL

_SOURCE = Path(__file__).with_name("recorder.c")
_LIBRARY = "recorder.so"
_FLAGS = ("-std=gnu11", "-O2", "-shared", "-fPIC", "-ftls-model=initial-exec")
# A terminal sends these to the program as well. The others come to this process alone.
_FROM_TERMINAL = (signal.SIGINT, signal.SIGQUIT)
_FORWARDED = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)


def build_recorder() -> Path:
    """Kept in the cache, where a child that outlives the capture still finds it."""
    libc = platform.libc_ver()
    if libc[0] != "glibc":
        raise UsageError("capture needs glibc's dynamic loader")
    key = digest(_SOURCE.read_bytes(), _FLAGS, platform.machine(), libc)[:16]
    library = store.ensure(cache.cache_dir() / "capture" / key, _compile).folder / _LIBRARY
    if ":" in str(library):
        raise UsageError(f"LD_AUDIT cannot name {library}; use a cache folder without a ':'")
    return library


def _compile(folder: Path) -> None:
    named = shlex.split(os.environ.get("CC", ""))
    candidates = [named] if named else [["cc"], ["gcc"], ["clang"]]
    compiler = next((words for words in candidates if shutil.which(words[0])), None)
    if compiler is None:
        raise UsageError("capture needs a C compiler; install gcc or clang, or name one in CC")
    folder.mkdir(parents=True, exist_ok=True)
    command = [*compiler, *_FLAGS, str(_SOURCE), "-o", str(folder / _LIBRARY)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise HarnessError(f"{compiler[0]} could not build the recorder:\n{done.stderr.strip()}")


def run(command: Sequence[str], recorder: Path, spool: Path, stdout_to_stderr: bool) -> int:
    """The exit status, or minus the signal that ended it."""
    (spool / JOURNAL).touch()
    auditors = ":".join(filter(None, [os.environ.get("LD_AUDIT"), str(recorder)]))
    environment = {**os.environ, "LD_AUDIT": auditors, "CONFORMANCE_CAPTURE_SPOOL": str(spool)}
    try:
        stdout = sys.stderr if stdout_to_stderr else None
        process = subprocess.Popen(command, env=environment, stdout=stdout, close_fds=False)
    except OSError as error:
        raise UsageError(f"cannot run {command[0]}: {error.strerror}") from None

    def forward(number: int, _frame: object) -> None:
        process.send_signal(number)

    before = {number: signal.signal(number, signal.SIG_IGN) for number in _FROM_TERMINAL}
    before |= {number: signal.signal(number, forward) for number in _FORWARDED}
    try:
        return process.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def end_like(status: int) -> int:
    """Die of the program's signal, if it died of one. Otherwise gives the status to exit with."""
    if status >= 0:
        return status
    import resource

    sys.stdout.flush()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the program's core file is the one to keep
    if -status != signal.SIGKILL:
        signal.signal(-status, signal.SIG_DFL)
    signal.raise_signal(-status)
    return 128 - status
