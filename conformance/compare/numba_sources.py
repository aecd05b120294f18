"""The kernels in Python sources for numba, found without running the files."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from conformance.headers import python_modules
from conformance.model.errors import UsageError, unknown
from conformance.model.inputs import Blob, Compiled, StepInput
from conformance.model.kinds import Kind

_MODULE_OF_TYPES = re.compile(r"\b(?:numba|nb|types)\.")


def inputs(
    sources: Mapping[Path, bytes], signatures: Mapping[str, str], kind: Kind
) -> dict[str, StepInput]:
    """An input for each signature of each kernel, by a name that tells them apart."""
    made: dict[str, StepInput] = {}
    seen: list[str] = []
    for path, data in sources.items():
        functions = {
            one.name: one for one in _parsed(path, data) if isinstance(one, ast.FunctionDef)
        }
        kernels = {name: one for name, one in functions.items() if name in signatures or _jit(one)}
        if not kernels:
            raise UsageError(f"{path} has no @cuda.jit kernel at its top level")
        seen += functions
        source = StepInput(name=path.name, recipe=Blob(data, Kind.CUDA))
        modules = python_modules.beside(data, path.parent)
        for name, kernel in kernels.items():
            stated = [signatures[name]] if name in signatures else list(_signatures(kernel))
            if not stated:
                raise UsageError(
                    f"{path}: the types of {name} are not known; give them in its decorator, or "
                    f"as a signature such as '{name}=void(float32[::1], int32)'"
                )
            for signature in stated:
                settings = {"function": name, "signature": signature}
                recipe = Compiled("numba", (source,), kind, files=modules, extras=settings)
                title = f"{path.as_posix()}/{name}" + f" {signature}" * (len(stated) > 1)
                made[title] = StepInput(name=path.name, recipe=recipe)
    for name in signatures.keys() - seen:
        raise unknown("function with a signature", name, seen)
    return made


def has_kernels(source: bytes) -> bool:
    with suppress(SyntaxError, ValueError):
        nodes = ast.walk(ast.parse(source)) if b"numba" in source and b"cuda" in source else ()
        return any(_jit(node) for node in nodes if isinstance(node, ast.FunctionDef))
    return False


def _parsed(path: Path, data: bytes) -> list[ast.stmt]:
    try:
        return ast.parse(data).body
    except (SyntaxError, ValueError) as error:
        raise UsageError(f"{path} is not Python: {error}") from None


def _jit(function: ast.FunctionDef) -> ast.Call | None:
    """The function's `cuda.jit` decorator as a call, if that makes it a kernel."""
    for decorator in function.decorator_list:
        call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
        is_device = any(k.arg == "device" and ast.unparse(k.value) == "True" for k in call.keywords)
        gives_a_value = any(isinstance(one, ast.Return) and one.value for one in ast.walk(function))
        if re.fullmatch(r"(.*cuda\.)?jit", ast.unparse(call.func)):
            return None if is_device or gives_a_value else call
    return None


def _signatures(kernel: ast.FunctionDef) -> Iterator[str]:
    call = _jit(kernel)
    for given in call.args[:1] if call else ():
        for one in given.elts if isinstance(given, ast.List) else [given]:
            if isinstance(one, ast.Constant):
                yield str(one.value)
            elif not isinstance(one, ast.Name):
                yield _MODULE_OF_TYPES.sub("", ast.unparse(one))
