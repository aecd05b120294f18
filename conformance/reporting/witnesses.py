"""A witness as a folder: a suite with its sources, and a run that `execute` can launch."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from conformance.binaries import cubin
from conformance.binaries.names import demangle, parts
from conformance.compare.kernels import Kernel
from conformance.compare.pairing import Pair
from conformance.engine import execution
from conformance.engine.builds import Builds
from conformance.engine.headers_read import without_unread
from conformance.engine.launchers import Task
from conformance.engine.matrix import Cell
from conformance.model.digest import digest
from conformance.model.known import classify
from conformance.model.launch import Evidence, Launch, Launched, Reply
from conformance.model.result import OLD, RUNNABLE, Outcome, Result, Screened, StepRecord
from conformance.runs import arrays, own_files
from conformance.runs.run_folder import WITNESSES, artifact_name
from conformance.runs.run_writer import RunWriter, new_header, record_of
from conformance.suites import writer


@dataclass(frozen=True)
class Side:
    """One build of the kernel, with what the emulator made of it. It answers as a launcher."""

    result: Result
    cubin: bytes
    kernel: str
    reply: Reply

    def answer(self, task: Task) -> Launched:
        return task.answered(Evidence.EMULATED, self.reply)


def write(out: Path, found: Screened, sides: Sequence[Side], cells: Sequence[Cell]) -> Path:
    """The last step of `cells` builds the kernel. Without any, the folder holds only the run."""
    assert found.answer.witness
    last = sides[-1].result
    words = re.findall("[A-Za-z0-9]+", f"{last.case} {parts(found.kernel).base}")
    name = f"{'-'.join(words)[-60:].lstrip('-')}-{digest(last.cell, found.step, found.kernel)[:6]}"
    launch, folder = _expecting_the_right_values(found), out / WITNESSES / name
    with tempfile.TemporaryDirectory(prefix="conformance-") as scratch:
        run, suite = Path(scratch, "run"), Path(scratch, "suite")
        _write_run(
            run, launch, sides, f"witness/{name}", str(folder / writer.SUITE) if cells else None
        )
        if cells:
            either = _either_name(sides[0].kernel, sides[-1].kernel)
            _write_suite(
                suite, replace(launch, kernel=either), cells, f"witness/{name}", _rule(found, last)
            )
        contents = {
            f"{name}/{path.relative_to(root).as_posix()}": path.read_bytes()
            for root in (suite, run)
            for path in root.rglob("*")
            if path.is_file() and path.name != own_files.LIST
        }
    own_files.write_listed(out / WITNESSES, contents)
    return folder


def _expecting_the_right_values(found: Screened) -> Launch:
    """The old build's, unless it is the old build that is wrong."""
    witness = found.answer.witness
    assert witness
    if found.wrong != OLD:
        return witness.launch
    if witness.new.ending:
        return replace(witness.launch, error=witness.new.ending)
    arguments = tuple(
        replace(given, expect=got.values) if given.expect or witness.old.ending else given
        for given, got in zip(witness.launch.arguments, witness.new.computed, strict=True)
    )
    prints = witness.new.printed if witness.launch.prints else None
    return replace(witness.launch, arguments=arguments, error=None, prints=prints or None)


def _rule(found: Screened, result: Result) -> str:
    assert found.answer.witness
    difference = found.answer.witness.difference
    kernel = demangle(found.kernel)
    return f"Every build of {kernel} computes the same. With {result.toolkit}, {difference}."


def _either_name(old: str, new: str) -> str:
    """A pattern for both symbols, which differ where a library puts its version."""
    if old == new:
        return new
    start = _shared_start(old, new)
    return f"{start}*{_shared_start(old[len(start) :][::-1], new[len(start) :][::-1])[::-1]}"


def _shared_start(one: str, other: str) -> str:
    return "".join(
        a for a, _ in takewhile(lambda ab: ab[0] == ab[1], zip(one, other, strict=False))
    )


def _write_suite(
    folder: Path, launch: Launch, cells: Sequence[Cell], case_id: str, rule: str
) -> None:
    case = without_unread(cells)
    *earlier, last = case.steps
    steps = (*earlier, last.but(launches=(launch,)))
    writer.write(replace(case, id=case_id, steps=steps, rule=rule, source="", allow=None), folder)


def _write_run(
    folder: Path, launch: Launch, sides: Sequence[Side], case_id: str, suite: str | None
) -> None:
    with RunWriter.start(folder, new_header(cells=len(sides))) as run:
        for number, side in enumerate(sides, 1):
            path = artifact_name(side.cubin, ".cubin")
            artifacts = {path: side.cubin}
            own = replace(
                launch, kernel=side.kernel, arguments=arrays.stowed(launch.arguments, artifacts)
            )
            step = StepRecord(
                launches=[own], artifacts={"cubin": path}, cubin_arch=cubin.read(side.cubin).arch
            )
            result = replace(
                side.result,
                cell=f"{case_id}[{side.result.backend}@{side.result.toolkit},build={number}]",
                case=case_id,
                suite=suite,
                outcome=Outcome.PASS,
                failures=(),
                steps=[step],
                attempts=[],
                screened=None,
                executed=False,
                executed_on="",
            )
            result = execution.settle(result, artifacts.__getitem__, artifacts, [side])
            classify(result, ())
            run.append(record_of("result", result), artifacts)
        run.finish()


def write_for_result(out: Path, result: Result, cell: Cell, read: execution.Reader) -> list[Path]:
    """The witnesses that screening one release against its unoptimised build has found."""
    written = []
    for found in result.screened or ():
        if witness := found.answer.witness:
            record = result.steps[found.step - 1]
            side = Side(result, read(record.machine_code or ""), found.kernel, witness.new)
            builds = Builds(cell, found.step, RUNNABLE in record.artifacts)
            written.append(write(out, found, [side], [builds.cell]))
    return written


def write_for_pair(out: Path, pair: Pair, kernel: Kernel) -> Path:
    witness, asked = kernel.found.answer.witness, kernel.question
    assert pair.new and witness and asked
    sides = [Side(pair.new, asked.new, asked.kernel, witness.new)]
    # With a reason, the other build is the new release's own, and not the old side's.
    if pair.old and not kernel.found.answer.reason:
        sides.insert(0, Side(pair.old, asked.old, asked.old_kernel, witness.old))
    return write(out, kernel.found, sides, [one.cell for one in kernel.builds or ()])
