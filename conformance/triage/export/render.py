"""Fill the templates. Users' text enters a program only as an escaped string literal."""

import os
import re
import shlex
from functools import cache

import jinja2

from conformance.backends import culink_api, numba_cuda, nvjitlink_api
from conformance.model import host
from conformance.model.text import code_span, printable
from conformance.triage.export.plan import ExportPlan
from conformance.worker.linux.environment import NO_THREAD_CACHE, POISON_BYTE

BUILD_ARGUMENTS = ("-o", "repro", "repro.c", "-ldl", "-pthread")
_LONGEST_SPAN = 100_000


def programs(plan: ExportPlan) -> dict[str, bytes]:
    return {name: render(name, plan=plan) for name in plan.programs}


def render(name: str, **values: object) -> bytes:
    return _environment().get_template(f"{name}.j2").render(values).encode()


def _python_bytes(text: str) -> str:
    return f'b"{_escaped(text)}"'


def _c_string(text: str) -> str:
    return f'"{_escaped(text)}"'


def _escaped(text: str) -> str:
    """Three octal digits mean the same byte in C and Python. `?` could start a trigraph."""
    special = re.compile(rb'[^ -~]|["\\?]')
    return special.sub(lambda match: b"\\%03o" % match[0][0], os.fsencode(text)).decode()


def _code_block(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{printable(text).strip()}\n{fence}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "python_bytes": _python_bytes,
        "python_value": ascii,
        "shell_word": shlex.quote,
        "c_string": _c_string,
        "code": lambda text: code_span(text, _LONGEST_SPAN),
        "code_block": _code_block,
        "jit_option": culink_api.parse_flag,
        "constant": lambda name: re.sub(r"\W", "_", name).upper(),
    }
    environment.globals |= {
        "build_line": " ".join(["cc", *BUILD_ARGUMENTS]),
        "windows": host.WINDOWS,
        "driver": host.DRIVER_LIBRARY,
        "poison_byte": POISON_BYTE,
        "no_thread_cache": NO_THREAD_CACHE,
        "numba_classes": numba_cuda.CODE_CLASSES,
        "culink": culink_api,
        "nvjitlink": nvjitlink_api,
    }
    return environment
