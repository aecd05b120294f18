"""The built-in cases, one module per area."""

from importlib import import_module

from conformance.model.case import Case

_MODULES = (
    "inputs", "containers", "bad_inputs", "functions", "variables", "conflicts", "runtime",
    "resources", "code_options", "float_options", "removal_options", "option_syntax",
    "option_pairs", "driver", "lto", "incremental", "versions", "architectures", "lifecycle",
    "logs", "state", "cache", "nvvm", "nvvm_lto", "numba_cuda", "wrappers",
)  # fmt: skip


def all_cases() -> list[Case]:
    return [case for name in _MODULES for case in import_module(f"{__name__}.{name}").case.cases]
