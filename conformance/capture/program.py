"""Run a program under the recorder, and otherwise as the shell would have."""

import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from conformance.capture.journal import JOURNAL
from conformance.model.digest import digest
from conformance.model.errors import HarnessError, UsageError
from conformance.toolkits import cache, store

_SOURCE = Path(__file__).with_name("recorder.c")
_PARTS = (_SOURCE, _SOURCE.with_name("spool.h"), _SOURCE.with_name("exports.h"))
_LIBRARY = "recorder.so"
_FLAGS = ("-std=gnu11", "-O1", "-shared", "-fPIC", "-ftls-model=initial-exec")
# A terminal sends these to the program as well. The others come to this process alone.
_FROM_TERMINAL = (signal.SIGINT, signal.SIGQUIT)
_FORWARDED = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)


def build_recorder() -> Path:
    """Kept in the cache, where a child that outlives the capture still finds it."""
    libc = platform.libc_ver()
    if libc[0] != "glibc":
        raise UsageError("capture needs Linux with glibc; a capture made there replays here")
    key = digest([part.read_bytes() for part in _PARTS], _FLAGS, platform.machine(), libc)[:16]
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


def run(
    command: Sequence[str],
    variables: Mapping[str, str],
    recorder: Path,
    spool: Path,
    stdout_to_stderr: bool,
) -> int:
    """The exit status, or minus the signal that ended it."""
    (spool / JOURNAL).touch()
    environment = _inherited_environment() | dict(variables)
    environment["LD_AUDIT"] = ":".join(filter(None, [environment.get("LD_AUDIT"), str(recorder)]))
    environment["CONFORMANCE_CAPTURE_SPOOL"] = str(spool)
    process: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def on_signal(number: int, _frame: object) -> None:
        if process is None:
            early.append(number)
        elif number in _FORWARDED:
            process.send_signal(number)

    # A signal that is ignored, as under nohup, must stay so for the program to inherit that.
    heeded = [n for n in (*_FROM_TERMINAL, *_FORWARDED) if signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, on_signal) for number in heeded}
    try:
        stdout = sys.stderr if stdout_to_stderr else None
        process = subprocess.Popen(command, env=environment, stdout=stdout, close_fds=False)
        for number in early:
            process.send_signal(number)
        return process.wait()
    except OSError as error:
        raise UsageError(f"cannot run {command[0]}: {error.strerror}") from None
    finally:
        for restored, handler in before.items():
            signal.signal(restored, handler)


def _inherited_environment() -> dict[str, str]:
    """The environment as this process got it. In the C locale, Python adds to its own."""
    entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    return {name: value for name, _, value in (e.partition("=") for e in entries) if name}


def die_or_exit_like(status: int) -> int:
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
