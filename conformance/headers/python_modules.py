"""The modules beside a Python source that it imports, which travel with it as headers do."""

import ast
from collections.abc import Iterator, Sequence
from pathlib import Path

from conformance.binaries import limits
from conformance.headers.disk import is_file


def beside(source: bytes, folder: Path) -> dict[str, bytes]:
    """Each module by its path from `folder`. Imports that loading never reaches are left out."""
    found: dict[str, bytes] = {}
    pending: list[tuple[bytes, Sequence[str]]] = [(source, ())]
    while pending:
        for name in _imported(*pending.pop()):
            for path in (Path(*name, "__init__.py"), Path(*name[:-1], f"{name[-1]}.py")):
                if path.as_posix() not in found and is_file(folder / path):
                    found[path.as_posix()] = data = limits.read_file(folder / path)
                    pending.append((data, path.parent.parts))
    return found


def _imported(source: bytes, package: Sequence[str]) -> Iterator[list[str]]:
    """The parts of each name that may be a module, and of the packages on the way to it."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # running it says what is wrong
        return
    for node in _run_on_loading(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            start: list[str] = []
            if isinstance(node, ast.ImportFrom):
                above = package[: len(package) + 1 - node.level] if node.level else ()
                start = [*above, *filter(None, (node.module or "").split("."))]
            for parts in ([*start, *alias.name.split(".")] for alias in node.names):
                yield from (parts[:length] for length in range(1, len(parts) + 1))


def _run_on_loading(node: ast.AST) -> Iterator[ast.AST]:
    is_main = isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"
    if not (is_main or isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _run_on_loading(child)
