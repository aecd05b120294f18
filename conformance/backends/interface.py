"""The interface that every linker sits behind."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import ClassVar

from conformance.model.case import Linker, Step
from conformance.model.job import Request
from conformance.model.kinds import LINKABLE, Kind
from conformance.model.options import SWITCHES
from conformance.model.recorder import Recorder
from conformance.model.tool import Tool


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What a backend can express. A step that asks for more is `unsupported`."""

    options: Set[str]
    """Names of `Options` fields."""
    linker: Linker = "nvjitlink"
    inputs: Set[str] = LINKABLE
    """Input kinds, and which of the labels `any`, `none` and `index` can be stated."""
    outputs: Set[Kind] = frozenset({Kind.CUBIN})
    deliveries: Set[str] = frozenset({"data"})
    """The ways to pass an input, among `data`, `file`, `missing-file`, `null` and `beyond`."""
    calls: Set[str] = frozenset()
    """The calls that a step may list."""
    extras: Set[str] = frozenset()
    components: tuple[str, ...] = ("nvjitlink",)
    """The toolkit's libraries to load before the backend."""
    compiles_ir: bool = False
    """`load` also gets libNVVM and libdevice, if the toolkit has them."""
    packages: tuple[str, ...] = ()
    """The Python distributions to provide."""
    needs: Mapping[str, str] = field(default_factory=dict)
    """Version ranges, as in `{"nvjitlink": ">=12.3"}`."""
    option_needs: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Narrower ranges, for the options that it offers with some versions only."""
    own_linker: str | None = None
    """A pattern for the file in `packages` that has nvJitLink built in."""
    cuda_major: int | None = None
    """The only CUDA major that `packages` exist for."""
    imports_driver: bool = False
    """Importing `packages` takes a `libcuda.so.1`, though linking does not use it."""

    def gap(self, step: Step) -> str | None:
        """The first thing in `step` that cannot be expressed."""
        options = [
            name
            for name, value in step.options.given().items()
            if not (value is False and name in SWITCHES)
        ]
        deliveries: list[str] = [item.by for item in step.inputs]
        deliveries += ["beyond" for item in step.inputs if item.beyond is not None]
        asked = (
            ("the option {}", options, self.options),
            ("{} input", [item.label or item.kind for item in step.inputs], self.inputs),
            ("{} output", [step.output], self.outputs),
            ("input passed as {!r}", deliveries, self.deliveries),
            ("a separate {!r} call", [call.partition(":")[0] for call in step.calls], self.calls),
            ("the setting {}", step.extras, self.extras),
        )
        for what, wanted, offered in asked:
            for name in wanted:
                if name not in offered:
                    return what.format(name)
        return None


class Backend(Tool, ABC):
    """A way to reach a linker.

    The class is imported in the parent process, for its `capabilities`, so import the vendor's
    modules in `load` and `link` only.
    """

    capabilities: ClassVar[Capabilities]

    @abstractmethod
    def link(self, request: Request, recorder: Recorder) -> bytes:
        """Make one link and return `request.output`.

        Raise `Rejected` when the linker refuses, and `Unsupported` when this version of the
        backend turns out not to express the request.
        """
