"""Run folders written by hand, for changes that no pair of real releases shows on demand."""

from conformance.model.failure import Failure
from conformance.model.result import Outcome, Result, StepRecord
from conformance.runs import run_folder
from conformance.runs.run_writer import RunWriter, new_header, record_of

HOSTILE = "</script><!--<img src=x onerror=alert(1)> `a` | [b](c) \x1b[31m\x00\u202e\udcff"


def must(*wanted):
    return tuple(Failure(check="holds", wanted=one) for one in wanted)


def refused(code):
    return (Failure(check="result", wanted="linked", code=code),)


def result(case="a", outcome="pass", failed="", toolkit="12.9.86", **fields):
    """`failed` is the failures, or just a signature where it does not matter which they are."""
    backend = fields.setdefault("backend", "nvjitlink")
    fields.setdefault("toolkit_name", toolkit)
    fields.setdefault("producer", fields["toolkit_name"])
    fields.setdefault("steps", [StepRecord()] if Outcome(outcome).is_verdict else [])
    if isinstance(signature := failed, str):
        any_failure = (
            must(failed.removeprefix("must ")) if outcome == "fail" else (Failure(check=outcome),)
        )
        fields.setdefault("failures", any_failure if failed else ())
    else:
        fields["failures"], signature = failed, "; ".join(map(str, failed))
    return Result(
        cell=f"{case}[{backend}@{toolkit},{fields['producer']}]",
        case=case,
        toolkit=toolkit,
        outcome=Outcome(outcome),
        signature=signature,
        **fields,
    )


def with_output(data, kind):
    """A step that made `data`, and the artifacts to store."""
    name = run_folder.artifact_name(data, f".{kind}")
    return StepRecord(artifacts={kind: name}), {name: data}


def write_run(folder, results, artifacts=None):
    with RunWriter.start(folder, new_header(cells=len(results))) as writer:
        for number, one in enumerate(results):
            writer.append(record_of("result", one), {} if number else artifacts or {})
        writer.finish()
    return run_folder.read(folder)
