"""Where a run or a hunt is written, and whether it may go on from an earlier start."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance.model.errors import UsageError
from conformance.runs import run_folder
from conformance.runs.run_folder import RESULTS, Header, Run
from conformance.runs.run_writer import RunWriter, require_writable


@dataclass(frozen=True, kw_only=True)
class Settings:
    out: Path
    workers: int | None = None
    """`None` uses every core."""
    remotes: Sequence[str] = ()
    shard: tuple[int, int] | None = None
    resume: bool = False
    overwrite: bool = False
    screens: bool = True

    def earlier_run(self) -> Run | None:
        """The run to go on with. Without one, `out` must be free for a new run."""
        if self.resume and _has_a_header(self.out / RESULTS):
            return run_folder.read(self.out)
        if not self._may_replace and _is_unfinished(self.out / RESULTS):
            raise UsageError(
                f"{self.out} holds an earlier run that has not finished; pass --resume or "
                "--overwrite, or choose another --out"
            )
        require_writable(self.out, self._may_replace)
        return None

    def writer(self, header: Header, earlier: Run | None) -> RunWriter:
        if earlier:
            return RunWriter.reopen(earlier)
        return RunWriter.start(self.out, header, self._may_replace)

    @property
    def _may_replace(self) -> bool:
        """With nothing to resume, the folder holds at most a header that was cut off."""
        return self.overwrite or self.resume


def require_same_start(earlier: Run, header: Header, on_any_host: bool = False) -> None:
    """Refuses to resume what began otherwise. `on_any_host` compares the work alone."""

    def builds(header: Header) -> set[str]:
        return {library.sha256 for library in header.libraries}

    before = earlier.header
    rules = {"rules of this program": (before.rules, header.rules)}
    work = {
        "cases, programs, inputs, targets or conditions": (before.plan, header.plan),
        "shards": (before.shard, header.shard),
    }
    means = {
        "launch records": (before.records, header.records),
        "choices of --screen": (before.screens, header.screens),
        "libraries": (builds(before), builds(header)),
        "drivers or GPUs": ((before.driver, before.gpu), (header.driver, header.gpu)),
        "known issues": (before.known_issues, header.known_issues),
    }
    for what, (old, new) in (work if on_any_host else {**rules, **work, **means}).items():
        if old != new:
            raise UsageError(
                f"cannot resume {earlier.folder}: the {what} differ from those it began with; "
                "repeat the first command, start again with --overwrite, or choose another --out"
            )


def _has_a_header(results: Path) -> bool:
    if not results.is_file():
        return False
    with results.open("rb") as file:
        return file.readline().endswith(b"\n")


def _is_unfinished(results: Path) -> bool:
    try:
        return not run_folder.read(results).finished
    except (UsageError, OSError):  # no run at all
        return False
