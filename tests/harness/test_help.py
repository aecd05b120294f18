from typer.main import get_command

from conformance.cli import app


def test_the_help_groups_every_command_with_the_main_ones_first(cli):
    _, groups = cli("--help").stdout.split("Check your code:\n")
    listed = [line.split()[0] for line in groups.splitlines() if line.startswith("  ")]
    assert listed[0] == "upgrade" and "..." not in groups
    assert sorted(listed) == sorted(get_command(app).commands)
