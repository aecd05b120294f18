"""Architecture names, in the spellings that people use."""

import re

from conformance.model.errors import UsageError

DEFAULT_ARCH = "sm_90"
NATIVE = "native"

_SPELLING = re.compile(r"(sm|compute)?[_-]?(\d{2,3}|\d{1,2}\.\d)([af]?)")


def parse_arch(text: object) -> str:
    """`sm90`, `90`, `9.0` and `SM_90` are all `sm_90`."""
    spelled = str(text).strip().lower()
    if spelled == NATIVE:
        return NATIVE
    match = _SPELLING.fullmatch(spelled)
    if not match:
        raise UsageError(
            f"unknown architecture {text!r}; write it like 'sm_90', 'sm_100a' or 'native'"
        )
    prefix, number, suffix = match.groups()
    return f"{prefix or 'sm'}_{number.replace('.', '')}{suffix}"


def split_arch(arch: str) -> tuple[int, str]:
    """The number and the suffix of a parsed name: `sm_90a` gives `(90, "a")`."""
    number = arch.partition("_")[2]
    digits = number.rstrip("af")
    return int(digits), number[len(digits) :]


def virtual(arch: str) -> str:
    return arch.replace("sm_", "compute_")


def real(arch: str) -> str:
    return arch.replace("compute_", "sm_")


def runs_on(arch: str, gpu_arch: str) -> bool:
    """Whether a GPU can load machine code made for `arch`."""
    (built, suffix), (present, _) = split_arch(arch), split_arch(gpu_arch)
    if suffix == "a":
        return built == present
    return built // 10 == present // 10 and built <= present
