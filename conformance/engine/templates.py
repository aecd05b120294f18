"""Template kernels that nothing instantiated, and that no check has therefore seen."""

import re
from collections.abc import Iterable, Iterator

from conformance.binaries import text
from conformance.binaries.names import parts
from conformance.model.case import Step
from conformance.model.inputs import Blob, Compiled
from conformance.model.kinds import Kind

_HEAD = re.compile(r"\btemplate\s*<[^;{}]{0,400}?\b__global__\b([^;{}]{0,2000})\{")
_NAME = re.compile(r"\b(?!__\w+__\b|__attribute__\b)(\w+)\s*\(")


def without_an_instance(step: Step, kernels: Iterable[str]) -> list[str]:
    """The template kernels that the step's sources define, and that `kernels` has none of."""
    if step.options.effective.kernels_used:  # the user chose what stays
        return []
    made = {parts(kernel).base for kernel in kernels}
    return [name for name in dict.fromkeys(_defined(step)) if name not in made]


def _defined(step: Step) -> Iterator[str]:
    recipes = (item.recipe for item in step.inputs if isinstance(item.recipe, Compiled))
    for source in (one.sources[0].recipe for one in recipes if one.producer in ("nvrtc", "nvcc")):
        if isinstance(source, Blob) and source.kind == Kind.CUDA and b"template" in source.data:
            code = text.COMMENT_OR_STRING.sub(" ", source.data.decode("latin-1"))
            for head in _HEAD.findall(code):
                yield from _NAME.findall(_without_brackets(head))[-1:]


def _without_brackets(head: str) -> str:
    """Empties each pair of round brackets, so that only outer names are followed by one."""
    depth, kept = 0, []
    for letter in head:
        depth -= letter == ")"
        kept.append(letter * (depth == 0))
        depth += letter == "("
    return "".join(kept)
