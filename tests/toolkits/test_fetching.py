import errno
import hashlib
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from conformance.model.errors import HarnessError, UsageError
from conformance.toolkits import cache_dir, fetch_ahead, index_settings, resolve

PRINT_LINKER = (
    "from conformance.toolkits import resolve;print(resolve(['12.6'])[0].library('nvjitlink').path)"
)


def linker():
    return resolve(["12.6"])[0].library("nvjitlink")


def leftovers():
    return [path.name for path in (cache_dir() / "wheels").iterdir() if path.suffix != ".lock"]


def test_only_the_wheel_asked_for_is_fetched_and_only_once(index, capsys):
    library = linker()
    assert linker() == library
    assert library.sha256 == hashlib.sha256(b"linker 12.6.85").hexdigest()
    assert len(index.downloads()) == 1
    assert capsys.readouterr() == ("", "Fetching nvidia-nvjitlink-cu12 12.6.85 (0.0 MB)\n")


def test_a_terminal_gets_a_progress_bar(index, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    linker()
    assert "━" in capsys.readouterr().err


def test_nvrtc_has_its_builtins_and_not_its_second_build(index):
    folder = Path(resolve(["12.6"])[0].library("nvrtc").path).parent
    assert sorted(path.name for path in folder.iterdir()) == [
        "libnvrtc-builtins.so.1",
        "libnvrtc.so.1",
    ]


@pytest.mark.parametrize("fault", ["cut", "altered"])
def test_a_bad_download_is_tried_again(index, fault):
    index.faults = [fault]
    assert Path(linker().path).read_text() == "linker 12.6.85"
    assert len(index.downloads()) == 2


@pytest.mark.parametrize(("fault", "cause"), [("cut", "complete"), ("altered", "sha256 hash")])
def test_a_download_that_stays_bad_leaves_nothing(index, fault, cause):
    index.faults = [fault] * 9
    with pytest.raises(HarnessError, match=f"could not download.*{cause}"):
        linker()
    assert leftovers() == []


def test_a_file_that_is_no_wheel_is_an_error(index):
    index.wheels["nvidia_nvjitlink_cu12-12.6.85-py3-none-any.whl"] = b"<html>sign in</html>"
    with pytest.raises(HarnessError, match="not a whole wheel"):
        linker()


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_text("cut"),
        lambda path: path.write_text("LINKER 12.6.85"),
        lambda path: (path.parents[3] / ".manifest.json").write_text('{"a": 1}'),
    ],
    ids=["deleted", "cut", "same size", "manifest"],
)
def test_a_damaged_entry_is_fetched_again(index, damage, capsys):
    library = linker()
    damage(Path(library.path))
    assert linker() == library
    assert Path(library.path).read_text() == "linker 12.6.85"
    assert "damaged" in capsys.readouterr().err


def test_new_times_alone_are_no_damage(index):
    os.utime(linker().path, (1, 1))
    linker()
    assert len(index.downloads()) == 1


def test_damaged_records_are_made_again(index):
    library = resolve(["12.6"])[0].library("nvrtc")
    for record in [*cache_dir().glob("listings/*"), *cache_dir().glob("pins/*/*")]:
        record.write_text('{"ver')
    assert resolve(["12.6"])[0].library("nvrtc") == library


def test_what_a_killed_fetch_left_is_cleared(index):
    (cache_dir() / "wheels/.nvidia-nvjitlink-cu12-12.6.85.scratch/draft/junk").mkdir(parents=True)
    linker()
    assert leftovers() == ["nvidia-nvjitlink-cu12-12.6.85"]


def test_a_full_disk_is_one_message(index, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "extract", full)
    with pytest.raises(HarnessError, match=r"no space left.*CONFORMANCE_CACHE"):
        linker()
    assert leftovers() == []


def test_a_cache_that_cannot_be_made_is_one_message(index):
    cache_dir().write_text("a file")
    with pytest.raises(HarnessError, match="cannot write to the cache"):
        linker()


def test_processes_that_share_a_cache_download_once(index):
    command = [sys.executable, "-c", PRINT_LINKER]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert {process.communicate()[0].strip() for process in processes} == {linker().path}
    assert len(index.downloads()) == 1


def test_the_cached_path_imports_nothing_heavy(index):
    linker()
    code = f"{PRINT_LINKER};import sys;print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"rich", "filelock", "unearth", "httpx2", "ssl", "zipfile"}.intersection(modules)


@pytest.mark.parametrize("status", [None, 401, 503])
def test_an_unreachable_index_is_named_without_its_password(index, monkeypatch, status):
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("//", "//me:hunter2@"))
    monkeypatch.setenv("PIP_RETRIES", "1")
    index.status = status
    if status is None:
        index.stop()
    with pytest.raises(HarnessError, match=f"cannot reach the package index {index.url}") as caught:
        linker()
    assert "hunter2" not in str(caught.value)


def test_a_password_is_used_and_never_stored(index, monkeypatch, capsys):
    index.login = "me:hunter2"
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("//", "//me:hunter2@"))
    assert linker().version == "12.6.85"
    stored = b"".join(path.read_bytes() for path in cache_dir().rglob("*") if path.is_file())
    assert b"hunter2" not in stored + capsys.readouterr().err.encode()


def test_find_links_work_with_no_index(index, monkeypatch, tmp_path):
    monkeypatch.setenv("PIP_FIND_LINKS", str(index.save(tmp_path / "w", "nvidia")))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert resolve(["12.6"])[0].library("nvrtc").version == "12.6.86"
    assert index.requests == []


def test_one_dead_source_is_a_warning(index, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("PIP_FIND_LINKS", str(index.save(tmp_path / "w", "nvidia")))
    index.stop()
    assert resolve(["12.6"])[0].library("nvrtc").version == "12.6.86"
    assert capsys.readouterr().err.count("warning: cannot reach") == 1


def test_what_only_a_dead_source_has_is_not_called_unknown(index, monkeypatch, tmp_path):
    wheels = index.save(tmp_path / "w", "nvidia_nvjitlink-13.0", "nvidia_cuda_nvrtc-13.1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheels))
    index.stop()
    with pytest.raises(HarnessError, match=r"cannot reach.*no toolkit 12\.6"):
        resolve(["12.6"])
    with pytest.raises(HarnessError, match=r"cannot reach.*no nvidia-cuda-nvrtc 13\.0"):
        resolve(["13.0"])[0].library("nvrtc")


def test_an_explicit_default_index_still_replaces_pypi(index, monkeypatch, tmp_path):
    settings = f'[[index]]\nname = "a"\nurl = "{index.url}"\ndefault = true\nexplicit = true\n'
    (tmp_path / "uv.toml").write_text(settings)
    monkeypatch.setenv("UV_CONFIG_FILE", "uv.toml")
    monkeypatch.delenv("PIP_INDEX_URL")
    assert index_settings.load().indexes == (index.url,)
    assert Path(linker().path).read_text() == "linker 12.6.85"


def test_uv_index_is_searched_before_those_of_uv_toml(index, monkeypatch, tmp_path):
    (tmp_path / "first").mkdir()
    index.save(tmp_path / "first/nvidia-nvjitlink-cu12", "nvidia_nvjitlink_cu12-12.6.20")
    (tmp_path / "uv.toml").write_text(f'[[index]]\nurl = "{index.url}"\n')
    monkeypatch.setenv("UV_CONFIG_FILE", "uv.toml")
    monkeypatch.setenv("UV_INDEX", str(tmp_path / "first"))
    monkeypatch.setenv("PIP_INDEX_URL", str(tmp_path / "empty"))
    assert linker().version == resolve(["12.6"])[0].library("nvrtc").version == "12.6.20"


@pytest.mark.parametrize("yanked", [0, 1])
def test_a_sound_build_is_taken_before_a_yanked_one(index, yanked):
    for build in (0, 1):
        files = {"nvidia/x/lib/libnvJitLink.so.1": "yanked" if build == yanked else "sound"}
        name, data = index.wheel_of("nvidia-nvjitlink-cu12", "12.6.99", files)
        name = name.replace("-py3", f"-{build}-py3")
        index.wheels[name] = data
        index.yanked |= {name} if build == yanked else set()
    assert Path(linker().path).read_text() == "sound"


def test_a_frozen_list_takes_the_place_of_the_index(index, monkeypatch, tmp_path):
    monkeypatch.setenv("CONFORMANCE_VERSIONS", "frozen.json")
    with pytest.raises(UsageError, match="no JSON object"):
        resolve(["latest"])
    (tmp_path / "frozen.json").write_text('{"nvidia-nvjitlink-cu12": ["12.6.20"]}')
    assert [toolkit.version for toolkit in resolve(["latest", "12.6"])] == ["12.6.20"]
    assert index.requests == []


def test_the_whole_size_is_told_before_any_download_and_only_what_is_asked_is_fetched(
    index, capsys
):
    for version in ("13.0.88", "13.1.115"):
        files = {"nvidia/x/lib/libnvJitLink.so.1": "linker", "nvidia/x/padding": "x" * 3_000_000}
        index.publish("nvidia-nvjitlink", version, files)
    parts = [(toolkit, "nvjitlink") for toolkit in resolve(["13.0", "13.1"])]
    fetch_ahead(parts)
    first, *downloads = capsys.readouterr().err.splitlines()
    assert first.startswith("2 wheels are needed, 6 MB in all") and len(downloads) == 2
    assert all("nvjitlink" in path for path in index.downloads())
    index.requests.clear()
    fetch_ahead(parts)
    assert index.requests == [] and capsys.readouterr().err == ""
