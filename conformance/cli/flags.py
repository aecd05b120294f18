"""Flags that several commands share.

A command takes a group as one parameter, and `with_flag_groups` spreads it into flags for typer.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from conformance.model.conditions import Cache, Conditions
from conformance.model.errors import UsageError

if TYPE_CHECKING:
    from conformance.engine.targets import Choice
    from conformance.model.case import Case
    from conformance.model.options import Options
    from conformance.model.suite import Suite

AsJson = Annotated[bool, Option("--json", help="Print only JSON Lines.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier run in --out.")]
Workers = Annotated[
    int | None,
    Option("-n", "--workers", min=0, metavar="N", help="Worker processes. [default: all cores]"),
]
Screen = Annotated[
    bool, Option(help="Compare what your kernels compute with an unoptimised build of them.")
]
_USUAL = Conditions()


def _many(flag: str, metavar: str, text: str) -> Any:
    return Option(flag, metavar=metavar, help=f"{text} Repeatable.", show_default=False)


@dataclass
class TargetFlags:
    toolkit: Annotated[
        list[str] | None,
        _many("--toolkit", "T", "12.6, 12.6.85, 12.4..13.2, all, latest, installed, or a path."),
    ] = None
    backend: Annotated[
        list[str] | None,
        _many("--backend", "B", "A way to the linker; `doctor --toolkit T` lists all."),
    ] = None
    producer: Annotated[
        list[str] | None,
        _many("--producer", "T", "The toolkit that compiles, if not the linker's."),
    ] = None
    arch: Annotated[
        list[str] | None, _many("--arch", "A", "sm_90 unless given; `native` asks the GPU.")
    ] = None
    pins: Annotated[
        list[str] | None, _many("--with", "PACKAGE==VERSION", "A wrapper's version.")
    ] = None
    cache: Annotated[Cache, Option(help="The driver's cache; needs a GPU unless off.")] = Cache.OFF
    poison: Annotated[bool, Option("--poison", help="Poison freed and fresh heap memory.")] = False
    threads: Annotated[int, Option(metavar="N", help="Link in N threads at once.")] = 1
    repeat: Annotated[int, Option(metavar="N", help="Run N times and keep every attempt.")] = 1
    timeout: Annotated[float, Option(metavar="S", help="Seconds for each step.")] = _USUAL.timeout
    memory_limit: Annotated[int, Option(metavar="MIB", help="For each linking process.")] = (
        _USUAL.memory_limit
    )

    def choice(self, default_backends: Sequence[str] = ("nvjitlink",)) -> "Choice":
        from conformance.engine.targets import Choice

        return Choice(
            toolkits=_split(self.toolkit),
            backends=_split(self.backend) or default_backends,
            producers=_split(self.producer),
            archs=_split(self.arch),
            pins=self.pins or (),
            conditions=Conditions(**{name: getattr(self, name) for name in vars(_USUAL)}),
        )


def _split(values: list[str] | None) -> list[str]:
    """`--toolkit 12.9,13.5` is `--toolkit 12.9 --toolkit 13.5`, unless a `/` makes it a path."""
    return [
        part.strip()
        for value in values or ()
        for part in ([value] if "/" in value else value.split(","))
    ]


@dataclass
class CaseFlags:
    suite: Annotated[
        list[Path] | None, _many("--suite", "FILE", "Run this suite, not the built-in cases.")
    ] = None
    keywords: Annotated[
        str, Option("-k", metavar="EXPR", help="Only matching case ids: 'lto and not weak'.")
    ] = ""
    case: Annotated[list[str] | None, _many("--case", "ID", "Only this case.")] = None
    known_issues: Annotated[
        list[Path] | None, _many("--known-issues", "FILE", "Known issues of your own.")
    ] = None

    def select(
        self, admit: Callable[[int], None] | None = None, own: "Sequence[Case]" = ()
    ) -> "Suite":
        """`own` are cases that no suite holds. Like a suite, they replace the built-in ones."""
        from conformance.cases import selection

        admit = None if self.keywords or self.case else admit  # fewer may be chosen
        if own:
            from conformance.compare.given_files import with_own

            whole = with_own(own, self.suite or (), self.known_issues or ())
        else:
            whole = selection.gather(self.suite or (), self.known_issues or (), admit)
        return selection.narrow(whole, self.keywords, self.case or ())


@dataclass
class SourceFlags:
    """Files, and how they are compiled and linked."""

    files: Annotated[list[Path] | None, Argument(metavar="FILE...", show_default=False)] = None
    option: Annotated[
        list[str] | None, _many("--option", "NAME=VALUE", "Such as lto=true or kernels_used=a,b.")
    ] = None
    flag: Annotated[list[str] | None, _many("--flag", "RAW", "To the linker as typed.")] = None
    compile_flag: Annotated[
        list[str] | None, _many("--compile-flag", "RAW", "To the compiler as typed.")
    ] = None
    name_expression: Annotated[
        list[str] | None,
        _many("--name-expression", "NAME", "A template's instance to compile: 'fill<int>'."),
    ] = None

    def options(self) -> "Options":
        from conformance.suites import single

        return single.parse_options(self.option or (), self.flag or ())


@dataclass
class LinkFlags(SourceFlags):
    compile_to: Annotated[
        str | None,
        Option(
            "--as",
            metavar="KIND",
            help="Compile sources to ptx, cubin or ltoir; or with nvcc to object, archive or "
            "fatbin. [default: ltoir under lto, else ptx]",
        ),
    ] = None
    output: Annotated[
        str | None, Option(metavar="KIND", help="cubin, ptx or ltoir. [default: cubin]")
    ] = None
    waive: Annotated[
        list[str] | None,
        _many("--waive", "RULE", "Let the link off no_error, no_undefined or screen."),
    ] = None

    def as_case(self) -> "Case":
        """One link of the files, expected to succeed."""
        from conformance.suites import files, single

        if not self.files:
            raise UsageError("name the files to link")
        options = self.options()
        kind = files.default_compile_kind(options)
        if self.compile_to:
            kind = files.kind_named(self.compile_to, files.COMPILES_TO, "kind for --as")
        inputs = [files.from_path(path, kind, self.compile_flag or ()) for path in self.files]
        inputs = files.with_name_expressions(inputs, self.name_expression or ())
        return single.link_case(inputs, options, self.output, self.waive or ())


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in parameters if dataclasses.is_dataclass(p.annotation)
    }
    spread = [
        member.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for parameter in parameters
        for member in (
            inspect.signature(parameter.annotation).parameters.values()
            if parameter.name in groups
            else [parameter]
        )
    ]

    @functools.wraps(command)
    def gathered(**values: Any) -> None:
        made = {
            name: group(**{f.name: values.pop(f.name) for f in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        command(**made, **values)

    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    vars(gathered)["__signature__"] = inspect.Signature(spread)
    return gathered
