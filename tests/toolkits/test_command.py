import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from conformance.cli.toolkits import app
from conformance.model.errors import Unsupported, UsageError
from conformance.toolkits import disassembler

pytestmark = pytest.mark.usefixtures("index")


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


def records(line):
    return [json.loads(record) for record in run(line).splitlines()]


def on_disk():
    return {row["name"]: row["libraries"] for row in records("--json") if row["libraries"]}


def test_fetch_then_list_then_remove():
    assert run("fetch 12.6").startswith("12.6.85: nvjitlink 12.6.85, nvrtc 12.6.80, no nvvm")
    [part] = records("fetch 12.6.20 --part nvjitlink --json")
    assert Path(part["paths"][0]).read_text() == "linker 12.6.20"
    assert on_disk() == {"12.6.20": ["nvjitlink"], "12.6.85": ["nvjitlink", "nvrtc"]}
    assert "nvjitlink nvrtc" in run("")
    assert [row["name"] for row in records("--json remove 12.6")] == ["12.6.20", "12.6.85"]
    assert on_disk() == {}
    assert "Nothing to remove" in run("remove all")


def test_a_wheel_that_two_releases_share_stays():
    run("fetch 13.1.9 13.1.115")
    run("remove 13.1.9")
    assert on_disk() == {"13.1.115": ["nvjitlink", "nvrtc"]}


def test_remove_leaves_the_users_own_folders(index, tmp_path):
    wheels = index.save(tmp_path / "w", "nvidia_nvjitlink-13.0")
    run("fetch w")
    with pytest.raises(UsageError, match="not a fetched release"):
        run("remove w")
    assert "local wheels" in run("remove all")
    assert len(list(wheels.iterdir())) == 1


def test_fetching_nothing_is_an_error():
    with pytest.raises(UsageError, match="did you mean 'nvrtc'"):
        run("fetch 12.6 --part nvrct")
    with pytest.raises(Unsupported, match="nvFatbin"):
        run("fetch 12.3 --part nvfatbin")


def test_after_a_fetch_the_disassembler_needs_no_network(index):
    index.publish(disassembler._PACKAGE, disassembler.VERSION, {"nvidia/x/bin/nvdisasm": "it"})
    assert run("fetch 12.6").endswith("For every toolkit: nvdisasm\n")
    index.status = 500
    assert disassembler.nvdisasm().read_text() == "it"


def test_remove_leaves_a_user_s_folder_that_has_the_name_of_a_part_of_the_cache(tmp_path):
    (tmp_path / "cache/tools/mine").mkdir(parents=True)
    (tmp_path / "cache/tools/mine/script").touch()
    run("remove all")
    assert (tmp_path / "cache/tools/mine/script").exists()
