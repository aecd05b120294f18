"""The typed options of a link."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from conformance.model.errors import UsageError, unknown


@dataclass(frozen=True, kw_only=True)
class Options:
    """Every linker option. `None` means unset, which is not the same as `False`.

    Types are checked here; ranges are not, since what a linker does with a bad value is under
    test. A list stays a list and any other sequence becomes a tuple, because some wrappers
    treat the two differently.
    """

    arch: str | None = None
    max_registers: int | None = None
    time: bool | None = None
    verbose: bool | None = None
    lto: bool | None = None
    ptx: bool | None = None
    opt_level: int | None = None
    fast_compile: str | None = None
    debug: bool | None = None
    lineinfo: bool | None = None
    ftz: bool | None = None
    prec_div: bool | None = None
    prec_sqrt: bool | None = None
    fma: bool | None = None
    kernels_used: Sequence[str] | None = None
    variables_used: Sequence[str] | None = None
    optimize_unused_variables: bool | None = None
    ptxas_options: Sequence[str] | None = None
    nvvm_options: Sequence[str] | None = None
    nvvm_latest: bool | None = None
    split_compile: int | None = None
    split_compile_extended: int | None = None
    jump_table_density: int | None = None
    no_cache: bool | None = None
    device_stack_protector: bool | None = None
    incremental: bool | None = None
    cache_mode: str | None = None
    """The driver's caching of global loads: `none`, `cg` or `ca`."""
    flags: Sequence[str] | None = None
    """Passed to the linker as typed, after the typed options."""

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            object.__setattr__(self, name, _checked(name, value))

    def given(self) -> dict[str, Any]:
        """The options that are set, `False` included."""
        return {name: value for name, value in vars(self).items() if value is not None}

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

SWITCHES = BOOLEANS - {"ftz", "prec_div", "prec_sqrt", "fma"}
"""Options that are off unless asked for, so that `False` asks for nothing."""

# What nvJitLink and cuda.core call the same options.
_ALIASES = {
    "maxrregcount": "max_registers",
    "max_register_count": "max_registers",
    "link_time_optimization": "lto",
    "optimization_level": "opt_level",
    "ofc": "fast_compile",
    "xptxas": "ptxas_options",
    "xnvvm": "nvvm_options",
}
_TRUTH = {"true": True, "1": True, "yes": True, "on": True}
_TRUTH |= {"false": False, "0": False, "no": False, "off": False}


def option_name(spelled: str) -> str:
    name = spelled.strip().lstrip("-").lower().replace("-", "_")
    name = _ALIASES.get(name, name)
    if name not in _TYPES:
        raise unknown("option", spelled, _TYPES)
    return name


def _from_text(name: str, text: str) -> object:
    text = text.strip()
    if name in BOOLEANS:
        return _TRUTH.get(text.lower(), text)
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
