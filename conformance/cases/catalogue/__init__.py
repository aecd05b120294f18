"""The built-in cases, one module per area."""

from importlib import import_module

from conformance.model.case import Case

_MODULES = ("lto",)


def all_cases() -> list[Case]:
    return [case for name in _MODULES for case in import_module(f"{__name__}.{name}").case.cases]
