"""Private: the `conformance` command, one module per subcommand.

Command modules import the rest of the package inside their functions, to keep `--help` quick.
"""

import io
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from conformance import __version__
from conformance.cli import toolkits
from conformance.cli.flags import with_flag_groups
from conformance.model.errors import ConformanceError
from conformance.model.host import WINDOWS
from conformance.model.text import printable

# Each command, by what the user wants, with its line in the help.
_COMMANDS = {
    "Check your code": {
        "upgrade": "Say whether moving to another release is safe.",
        "capture": "Record a program's compilations and links as a suite.",
        "run": "Run your suites, or the built-in cases.",
        "link": "Link your files with each chosen release.",
    },
    "Ship a library": {
        "support": "Find the releases that take a wheel's device code.",
        "inspect": "Describe files, wheels and folders.",
        "doctor": "Diagnose an environment's CUDA libraries.",
    },
    "Track down a fault": {
        "faults": "List the known faults of releases.",
        "bisect": "Find the release that began or ended it.",
        "reduce": "Shrink the inputs that show it.",
        "repro": "Export it as programs for a bug report.",
        "hunt": "Search for new ones with generated programs.",
    },
    "Work with runs": {
        "diff": "Compare two runs.",
        "execute": "Launch a run's kernels on this GPU.",
        "report": "Write a run's reports again, or merge runs.",
        "draft-issues": "Draft known issues for a run's surprises.",
    },
    "Set up": {
        "init": "Write an example suite.",
        "list": "List the cases.",
        "toolkits": "List, fetch or remove CUDA releases.",
    },
}


class _Grouped(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(len(name) for group in _COMMANDS.values() for name in group)
        for heading, group in _COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), line) for name, line in group.items()])


app = typer.Typer(
    cls=_Grouped,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.add_typer(toolkits.app, name="toolkits")
for _name in (name for group in _COMMANDS.values() for name in group if name != "toolkits"):
    # Each is a function of the same name as its module.
    _module = "list_cases" if _name == "list" else _name.replace("-", "_")
    app.command(_name)(with_flag_groups(getattr(import_module(f"{__name__}.{_module}"), _module)))


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Check CUDA's device-code linkers: nvJitLink, cuLink and their Python wrappers.

    Exit status: 0 all as expected; 1 a surprise; 2 bad usage, a harness error, or a run that is
    empty or incomplete.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if WINDOWS and isinstance(stream, io.TextIOWrapper):  # a pipe gets a narrow code page
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    try:
        app(prog_name="conformance")
    except ConformanceError as error:
        typer.echo(f"error: {printable(str(error))}", err=True)
        sys.exit(2)
    except SystemExit as ending:
        # When a reader such as `head` leaves, typer exits 1, which here would mean a surprise.
        if isinstance(ending.__context__, BrokenPipeError):
            sys.exit(2)
        raise
    except OSError as error:
        typer.echo(f"error: {printable(str(error))}", err=True)
        sys.exit(2)
    except Exception as error:
        # With no memory for a new frame, CPython raises a SystemError with these words.
        if isinstance(error, MemoryError) or "without exception set" in str(error):
            error.__traceback__ = None  # its frames hold what filled the memory
            typer.echo("error: out of memory; run fewer cases or targets at a time", err=True)
            sys.exit(2)
        # Python's own status would be 1, which means that a linker gave a surprise.
        import traceback

        traceback.print_exc()
        typer.echo("error: this is a fault of the harness; please report it", err=True)
        sys.exit(2)
