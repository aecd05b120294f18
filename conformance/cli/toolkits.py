"""`conformance toolkits`: list, fetch and remove CUDA releases."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from conformance.cli.flags import AsJson
from conformance.cli.output import emit, table

if TYPE_CHECKING:
    from conformance.toolkits.inventory import Fetched, InventoryRow

app = typer.Typer(help="List the CUDA releases; fetch or remove them.")


@app.callback(invoke_without_command=True)
def list_toolkits(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand:
        context.meta["toolkits.json"] = as_json
        return
    from conformance.toolkits import inventory

    rows = inventory.survey()
    if as_json:
        for row in rows:
            emit({"type": "toolkit", **asdict(row)})
    else:
        _print_table(rows)


@app.command()
def fetch(
    context: typer.Context,
    names: Annotated[list[str], typer.Argument(help="Such as 12.6, 12.4..13.2 or all.")],
    parts: Annotated[
        list[str] | None,
        typer.Option(
            "--part",
            help="Only this part: nvjitlink, nvrtc, nvvm, nvfatbin, headers, libcudadevrt.a, "
            "nvdisasm, nvcc or cuobjdump. Repeatable. The default is all but the last two.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fetch toolkits now, so that later commands need no network."""
    from conformance.model.errors import Unsupported
    from conformance.toolkits import fetch_ahead, inventory, resolve

    inventory.check_parts(parts or [])
    toolkits = resolve(names)
    wanted = parts or inventory.USUAL_PARTS
    of_each = [part for part in wanted if part != inventory.DISASSEMBLER]
    results: list[Fetched] = []

    def report(heading: str, fetched: "list[Fetched]") -> None:
        results.extend(fetched)
        if _wants_json(context, as_json):
            for result in fetched:
                emit({"type": "part", **asdict(result)})
        else:
            typer.echo(f"{heading}: {', '.join(map(_describe, fetched))}")

    fetch_ahead((toolkit, part) for toolkit in toolkits for part in of_each)
    for toolkit in toolkits if of_each else ():
        report(toolkit.name, [inventory.fetch(toolkit, part) for part in of_each])
    if inventory.DISASSEMBLER in wanted:
        report("For every toolkit", [inventory.fetch_disassembler()])
    if all(result.unsupported for result in results):
        raise Unsupported(results[0].unsupported)


@app.command()
def remove(
    context: typer.Context,
    names: Annotated[list[str], typer.Argument(help="Releases, or `wrappers`, or `all`.")],
    as_json: AsJson = False,
) -> None:
    """Delete fetched toolkits from the cache."""
    from conformance.toolkits import inventory

    freed = inventory.remove(names)
    if _wants_json(context, as_json):
        for name, size in freed.items():
            emit({"type": "removed", "name": name, "bytes": size})
        return
    for name, size in freed.items():
        typer.echo(f"Removed {name} ({_megabytes(size)})")
    if not freed:
        typer.echo(f"Nothing to remove: the cache does not hold {', '.join(names)}")


def _print_table(rows: "list[InventoryRow]") -> None:
    from conformance.toolkits import cache_dir

    lines = [("toolkit", "on disk", "", "size")]
    for row in rows:
        notes = [f"{row.version} in {row.path}"] if row.path else []
        notes += ["default"] if row.default else []
        size = _megabytes(row.cached_bytes) if row.cached_bytes else ""
        lines.append((row.name, " ".join(row.libraries) or "-", ", ".join(notes), size))
    table(lines, left=3)
    typer.echo(f"\nCache: {cache_dir()}")


def _describe(result: "Fetched") -> str:
    if result.unsupported:
        return f"no {result.part}"
    return f"{result.part} {result.version}" if result.version else result.part


def _wants_json(context: typer.Context, as_json: bool) -> bool:
    """`--json` may come before or after the subcommand."""
    return as_json or bool(context.meta.get("toolkits.json"))


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"
