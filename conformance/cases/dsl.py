"""The words that the built-in cases are written in."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import Any

from conformance.checks.calls import Says
from conformance.checks.logic import Either, IfRejected
from conformance.model.case import Case, Step
from conformance.model.check import Check
from conformance.model.inputs import Archived, Blob, Compiled, Cut, Earlier, Fixture, StepInput
from conformance.model.kinds import Kind
from conformance.model.launch import Argument, Launch, Number
from conformance.model.options import SPELLINGS, Options
from conformance.model.versions import numbers

# Where rules come from.
HEADER = "nvJitLink.h"
GUIDE = "the nvJitLink user guide"
DRIVER_HEADER = "cuda.h"
NVVM_HEADER = "nvvm.h"
NVVM_IR = "the NVVM IR specification"
PTX_ISA = "the PTX ISA"
LANGUAGE = "the CUDA C++ programming guide"
PRACTICE = "general linker practice"
WRAPPER = "the wrapper's documentation"
UNSPECIFIED = "unspecified: recorded for comparison"

NATIVE = (Kind.PTX, Kind.CUBIN)
FORMS = (*NATIVE, Kind.LTOIR)

FIRST_RELEASE = {name: spelling.since for name, spelling in SPELLINGS.items() if spelling.since}
FIRST_RELEASE |= {"any": "12.4", "index": "12.6", "ltoir output": "13.3"}
FIRST_RELEASE["incremental"] = "13.1"  # 13.0 takes -r, but its header promises nothing of it
"""The first nvJitLink to declare or take each feature. Older ones get `unsupported`."""


class Area:
    """The cases of one module."""

    def __init__(self, name: str, **shared: Any) -> None:
        self.name = name
        self.shared = shared
        self.cases: list[Case] = []

    def __call__(self, name: str, source: str, rule: str, *steps: Step, **fields: Any) -> None:
        """`since` is the first nvJitLink that the rule holds for, beyond its features' own."""
        fields = self.shared | fields
        releases = [
            FIRST_RELEASE[f] for step in steps for f in _features(step) if f in FIRST_RELEASE
        ]
        if "since" in fields:
            releases.append(fields.pop("since"))
        elif any(_is_machine_code_in_an_object(item) for step in steps for item in step.inputs):
            # 12.0 links heap garbage in its place, as inputs/object/code-is-intact records.
            # Any other verdict on such a link would be chance.
            releases.append("12.1")
        needs = dict(fields.pop("needs", {}))
        if releases:
            needs["nvjitlink"] = _not_before(releases, needs.get("nvjitlink", ""))
        if any(isinstance(item.recipe, Fixture) for step in steps for item in _leaves(step.inputs)):
            fields.setdefault("arch", "sm_90")
        if any(flag[0] == "-" for s in steps if not s.producer for flag in s.options.flags or ()):
            fields.setdefault("linker", "nvjitlink")
        case_id = f"{self.name}/{name}"
        self.cases.append(
            Case(id=case_id, rule=rule, source=source, steps=steps, needs=needs, **fields)
        )

    def in_each_form(
        self,
        name: str,
        source: str,
        rule: str,
        steps: Callable[[Callable[..., Step]], Step | tuple[Step, ...]],
        forms: Sequence[Kind] = FORMS,
        **fields: Any,
    ) -> None:
        """One case per form, since each takes its own path through a linker.

        `steps` gets a `link` that first compiles its sources to that form.
        """
        for form in forms:
            made = steps(partial(link_as, form))
            listed = made if isinstance(made, tuple) else (made,)
            self(f"{name}/{form}", source, rule, *listed, **fields)


def _not_before(releases: list[str], stated: str) -> str:
    """The stated range, with one lower bound: the latest of its own and these."""
    bounds = list(filter(None, stated.split(",")))
    lower = [*releases, *(bound[2:] for bound in bounds if bound.startswith(">="))]
    others = [bound for bound in bounds if not bound.startswith(">=")]
    return ",".join([f">={max(lower, key=numbers)}", *others])


def _features(step: Step) -> list[str]:
    if step.producer:
        return []
    options = [name for name, value in step.options.given().items() if value is not False]
    return [*options, *(str(item.label) for item in step.inputs), f"{step.output} output"]


def _is_machine_code_in_an_object(item: StepInput) -> bool:
    is_object = isinstance(item.recipe, Fixture) and (item.label or item.kind) == Kind.OBJECT
    return is_object and "-lto-" not in item.name and "-ptx-" not in item.name


def _leaves(inputs: Sequence[StepInput]) -> list[StepInput]:
    return [
        leaf
        for item in inputs
        for leaf in (_leaves(item.recipe.members) if isinstance(item.recipe, Archived) else [item])
    ]


def link(*inputs: StepInput, output: Kind = Kind.CUBIN, **options: Any) -> Step:
    return Step(inputs=inputs, output=output, options=Options(**options))


def lto(*inputs: StepInput, **options: Any) -> Step:
    return link(*inputs, lto=True, **options)


def link_as(form: Kind, *inputs: StepInput, **options: Any) -> Step:
    made = [compiled(form, item) if item.kind.is_source else item for item in inputs]
    return (lto if form == Kind.LTOIR else link)(*made, **options)


def refusal_says(pattern: str) -> Check:
    """Where either answer is allowed, a refusal must still be about the right thing."""
    return IfRejected(Either(Says("error_log", pattern), Says("stderr", pattern)))


def source(name: str, text: str) -> StepInput:
    """CUDA C++, or NVVM IR for a name that ends in `.ll`. Functions are given C linkage."""
    if name.endswith(".ll"):
        return raw(name, text, Kind.NVVM_IR)
    return raw(f"{name}.cu", f'extern "C" {{\n{text}\n}}\n', Kind.CUDA)


def cpp(name: str, text: str) -> StepInput:
    """CUDA C++ as it is written."""
    return raw(f"{name}.cu", text, Kind.CUDA)


def raw(name: str, data: str | bytes, kind: Kind) -> StepInput:
    return StepInput(name=name, recipe=Blob(data.encode() if isinstance(data, str) else data, kind))


def ptx_text(name: str, body: str, version: str = "7.0", target: str = "sm_50") -> StepInput:
    header = f".version {version}\n.target {target}\n.address_size 64\n"
    return raw(f"{name}.ptx", f"{header}{body}\n", Kind.PTX)


def compiled(kind: Kind, text: StepInput, *flags: str, arch: str | None = None) -> StepInput:
    producer: Any = "nvvm" if text.kind == Kind.NVVM_IR else "nvrtc"
    name = PurePath(text.name).stem + kind.suffix
    return StepInput(name=name, recipe=Compiled(producer, (text,), kind, flags, arch))


def ptx(text: StepInput, *flags: str, arch: str | None = None) -> StepInput:
    return compiled(Kind.PTX, text, *flags, arch=arch)


def cubin(text: StepInput, *flags: str, arch: str | None = None) -> StepInput:
    return compiled(Kind.CUBIN, text, *flags, arch=arch)


def ltoir(text: StepInput, *flags: str, arch: str | None = None) -> StepInput:
    return compiled(Kind.LTOIR, text, *flags, arch=arch)


def fatbin(*entries: StepInput, flags: tuple[str, ...] = ()) -> StepInput:
    name = f"{PurePath(entries[0].name).stem}.fatbin"
    return StepInput(name=name, recipe=Compiled("nvfatbin", entries, Kind.FATBIN, flags))


def archive(*members: StepInput, name: str = "library.a") -> StepInput:
    return StepInput(name=name, recipe=Archived(members))


def fixture(name: str) -> StepInput:
    kind = next(kind for kind in Kind if name.endswith(kind.suffix))
    folder = kind if kind in (Kind.LTOIR, Kind.FATBIN) else "objects"
    return StepInput(name=name, recipe=Fixture(f"{folder}/{name}", kind))


def earlier(step: int, kind: Kind = Kind.CUBIN) -> StepInput:
    return StepInput(name=f"step{step + 1}{kind.suffix}", recipe=Earlier(step, kind))


def cut(whole: StepInput, fraction: float) -> StepInput:
    return replace(whole, recipe=Cut(whole.recipe, fraction))


def given(item: StepInput, **delivery: Any) -> StepInput:
    """The same bytes, handed over differently: `by`, `label`, `name`, `beyond` or `lazy`."""
    return replace(item, **delivery)


def maps(
    values: Sequence[Number],
    expected: Sequence[Number],
    dtype: str = "i32",
    tolerance: float = 0.0,
    **launch: Any,
) -> Launch:
    """`entry(in, out)`, in one thread per value unless `block` says otherwise."""
    arguments = (
        Argument(dtype=dtype, values=tuple(values)),
        Argument(dtype=dtype, expect=tuple(expected), tolerance=tolerance),
        *launch.pop("variables", ()),
    )
    return Launch(arguments=arguments, **{"block": len(values), **launch})
