"""The typed options of a link."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from conformance.model.errors import UsageError, unknown
from conformance.model.text import truth

DEPRECATED = "deprecated"
"""Marks an option that steered the driver's own LTO, which ended with CUDA 11."""


@dataclass(frozen=True)
class Spelling:
    """What each linker calls an option. `None` where a linker lacks it."""

    flag: str | None
    """The flag that nvJitLink takes, up to its value."""
    driver: str | None = None
    """The `CUjit_option`, without `CU_JIT_`."""
    core: str | bool = False
    """The keyword of `cuda.core.LinkerOptions`; true when it is our own name."""
    since: str | None = None
    """The first nvJitLink to take it."""


def _option(*spelling: Any, **named: Any) -> Any:
    return field(default=None, metadata={"spelling": Spelling(*spelling, **named)})


@dataclass(frozen=True, kw_only=True)
class Options:
    """Every linker option. `None` means unset, which is not the same as `False`.

    Types are checked here; ranges are not, since what a linker does with a bad value is under
    test. A list stays a list and any other sequence becomes a tuple, because some wrappers
    treat the two differently.
    """

    arch: str | None = _option("-arch=", "TARGET", core=True)
    max_registers: int | None = _option("-maxrregcount=", "MAX_REGISTERS", "max_register_count")
    time: bool | None = _option("-time", core=True)
    verbose: bool | None = _option("-verbose", "LOG_VERBOSE", core=True)
    lto: bool | None = _option("-lto", core="link_time_optimization")
    ptx: bool | None = _option("-ptx", core=True)
    opt_level: int | None = _option("-O", "OPTIMIZATION_LEVEL", "optimization_level")
    fast_compile: str | None = _option("-Ofc=", since="12.5")
    debug: bool | None = _option("-g", "GENERATE_DEBUG_INFO", core=True)
    lineinfo: bool | None = _option("-lineinfo", "GENERATE_LINE_INFO", core=True)
    ftz: bool | None = _option("-ftz=", DEPRECATED, core=True)
    prec_div: bool | None = _option("-prec-div=", DEPRECATED, core=True)
    prec_sqrt: bool | None = _option("-prec-sqrt=", DEPRECATED, core=True)
    fma: bool | None = _option("-fma=", DEPRECATED, core=True)
    kernels_used: Sequence[str] | None = _option("-kernels-used=", DEPRECATED, core=True)
    variables_used: Sequence[str] | None = _option("-variables-used=", DEPRECATED, core=True)
    optimize_unused_variables: bool | None = _option("-optimize-unused-variables", DEPRECATED, True)
    ptxas_options: Sequence[str] | None = _option("-Xptxas=", core=True)
    nvvm_options: Sequence[str] | None = _option("-Xnvvm=")
    nvvm_latest: bool | None = _option("-nvvm-latest", since="13.5")
    split_compile: int | None = _option("-split-compile=", core=True, since="12.3")
    split_compile_extended: int | None = _option("-split-compile-extended=", None, True, "12.3")
    jump_table_density: int | None = _option("-jump-table-density=", since="12.3")
    no_cache: bool | None = _option("-no-cache", core=True, since="12.5")
    device_stack_protector: bool | None = _option("--device-stack-protector=true", since="12.6")
    """The header spells it `-device-stack-protector`, which no release takes."""
    incremental: bool | None = _option("-r", core=True, since="13.0")
    cache_mode: str | None = _option(None, "CACHE_MODE")
    """The driver's caching of global loads: `none`, `cg` or `ca`."""
    flags: Sequence[str] | None = _option("")
    """Passed to the linker as typed, after the typed options."""

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            object.__setattr__(self, name, _checked(name, value))

    def given(self) -> dict[str, Any]:
        """The options that are set, `False` included."""
        return {name: value for name, value in vars(self).items() if value is not None}

    @property
    def effective(self) -> Self:
        """What the linker is really asked for: these options, and what the raw flags spell."""
        values = self.given()
        for name, value in filter(None, map(_meaning, self.flags or ())):
            values[name] = [*values.get(name, ()), *value] if name in LISTS else value
        return replace(self, **values) if self.flags else self

    def without(self, *names: str) -> Self:
        """A copy with these options unset, be they typed or raw flags."""
        flags = self.flags and [f for f in self.flags if (_meaning(f) or [""])[0] not in names]
        return replace(self, **dict.fromkeys(names), flags=flags)

    @classmethod
    def parse(cls, values: Mapping[str, object]) -> Self:
        """Read options as people write them: `prec-div`, `True`, `1`, `a,b`."""
        parsed: dict[str, Any] = {}
        for spelled, value in values.items():
            name = option_name(spelled)
            if name in parsed:
                raise UsageError(f"option {name!r} is given twice")
            parsed[name] = _from_text(name, value) if isinstance(value, str) else value
        return cls(**parsed)


_TYPES = {field.name: field.type for field in fields(Options)}
BOOLEANS = frozenset(name for name, hint in _TYPES.items() if hint == bool | None)
_INTEGERS = frozenset(name for name, hint in _TYPES.items() if hint == int | None)
LISTS = frozenset(name for name, hint in _TYPES.items() if hint == Sequence[str] | None)
OPTION_NAMES = tuple(_TYPES)

SPELLINGS: dict[str, Spelling] = {one.name: one.metadata["spelling"] for one in fields(Options)}
FLAGS = {name: one.flag for name, one in SPELLINGS.items() if one.flag is not None}
SWITCHES = frozenset(name for name in BOOLEANS if not FLAGS[name].endswith("="))
"""Options that are off unless asked for, so that `False` asks for nothing."""

# Users may also write what nvJitLink and cuda.core call an option.
_ALIASES = {flag.strip("-=").lower(): name for name, flag in FLAGS.items() if len(flag) > 2}
_ALIASES |= {one.core: name for name, one in SPELLINGS.items() if isinstance(one.core, str)}


def option_name(spelled: str) -> str:
    name = spelled.strip().lstrip("-").lower().replace("-", "_")
    name = _ALIASES.get(name, name)
    if name not in _TYPES:
        raise unknown("option", spelled, _TYPES)
    return name


def _meaning(flag: str) -> tuple[str, Any] | None:
    """The option that a raw flag spells, and its value."""
    for name, start in FLAGS.items():
        value = flag.removeprefix(start)
        if start and value != flag and (name in SWITCHES) != bool(value):
            with suppress(UsageError):  # as when -Ofc=max is tried as a value of -O
                return name, _checked(name, _from_text(name, value or "true"))
    return None


def _from_text(name: str, text: str) -> object:
    text = text.strip()
    if name in BOOLEANS:
        return text if truth(text) is None else truth(text)
    if name in _INTEGERS:
        return int(text) if text.removeprefix("-").isdecimal() else text
    if name in LISTS:
        return [part.strip() for part in text.split(",") if part.strip()]
    return text


def _checked(name: str, value: object) -> object:
    if name in BOOLEANS:
        if isinstance(value, int) and value in (0, 1):
            return bool(value)
        wanted = "true or false"
    elif name in _INTEGERS:
        if isinstance(value, int) and not isinstance(value, bool):
            return value
        wanted = "a whole number"
    elif name in LISTS:
        if isinstance(value, str):
            return [value]
        if isinstance(value, Sequence) and all(isinstance(item, str) for item in value):
            return list(value) if isinstance(value, list) else tuple(value)
        wanted = "a list of strings"
    elif isinstance(value, str):
        return value
    else:
        wanted = "a string"
    raise UsageError(f"option {name!r} takes {wanted}, not {value!r}")
