import pickle
import time

import pytest

from conformance.model.errors import Unsupported, UsageError
from conformance.toolkits import catalogue, releases, resolve

EVERY_PATCH = ["12.3.52", "12.6.20", "12.6.85", "12.8.93", "13.0.88", "13.1.9", "13.1.115"]


def versions_of(*names):
    return [toolkit.version for toolkit in resolve(names)]


@pytest.fixture
def age_listings(monkeypatch):
    now = time.time
    return lambda: monkeypatch.setattr(time, "time", lambda: now() + 2 * catalogue.STALE_SECONDS)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["12.6"], ["12.6.85"]),
        (["12.6.20"], ["12.6.20"]),
        (["12.6.3"], ["12.6.85"]),
        (["13.0.3"], ["13.0.88"]),
        (["12.6..13.0"], ["12.6.85", "12.8.93", "13.0.88"]),
        (["12.6.20..12.8"], ["12.6.20", "12.6.85", "12.8.93"]),
        (["12.6..12.8.93"], ["12.6.20", "12.6.85", "12.8.93"]),
        (["all"], ["12.3.52", "12.6.85", "12.8.93", "13.0.88", "13.1.115"]),
        (["all-patches"], EVERY_PATCH),
        (["latest"], ["13.1.115"]),
        (["13.1", "12.6", "12.6.3", "latest"], ["13.1.115", "12.6.85"]),
    ],
)
def test_names_resolve_without_fetching_a_library(index, names, expected):
    assert versions_of(*names) == expected
    assert index.downloads() == []


def test_releases_are_final_and_in_numeric_order(index):
    assert releases() == EVERY_PATCH


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("12.7", "'12.8'"),
        ("12.6.86", "'12.6.85'"),
        ("12.6.4", "'12.6.3'"),
        ("12.6..14.0", "'13.1'"),
        ("11.7", "'12.3'"),
        ("13", "'13.1'"),
        ("v12.6", "'12.6'"),
        ("lastest", "'latest'"),
        ("12.6-13.0", "'12.6..13.0'"),
        ("13.0..12.6", "write 12.6..13.0"),
        ("no/such/folder", "no such file or folder"),
        ("", "unknown toolkit"),
    ],
)
def test_a_wrong_name_points_at_a_right_one(index, name, hint):
    releases()
    with pytest.raises(UsageError, match=hint):
        resolve([name])


def test_a_new_release_needs_no_change(index, age_listings):
    assert versions_of("latest") == ["13.1.115"]
    index.publish_linker("14.0.7")
    index.publish_nvrtc("14.0.9")
    age_listings()
    assert resolve(["latest"])[0].library("nvrtc").version == "14.0.9"


def test_a_release_newer_than_the_stored_listing_is_found(index, monkeypatch):
    releases()
    index.publish_linker("13.2.5")
    monkeypatch.setattr(catalogue, "FRESH_SECONDS", 0)
    assert versions_of("13.2") == ["13.2.5"]


def test_what_is_cached_needs_no_network(index, age_listings):
    resolve(["12.6.3"])[0].library("nvrtc")
    age_listings()
    index.requests.clear()
    [toolkit] = resolve(["12.6", "12.6.85", "12.6.3", "12.6..12.6"])
    assert toolkit.library("nvrtc").version == "12.6.80"
    assert versions_of("13.0.88") == ["13.0.88"]
    assert index.requests == []


def test_offline_latest_warns_and_uses_the_stored_listing(index, age_listings, capsys):
    releases()
    age_listings()
    index.stop()
    assert versions_of("latest") == ["13.1.115"]
    assert "warning: cannot reach the package index" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "nvrtc"),
    [("12.6.85", "12.6.80"), ("12.6.20", "12.6.20"), ("13.0", "13.0.90")],
    ids=["as the release pins it", "no metapackage", "pinned wheel withdrawn"],
)
def test_siblings_come_from_the_same_release(index, name, nvrtc):
    index.publish_nvrtc("13.0.88", yanked=True)
    assert resolve([name])[0].library("nvrtc").version == nvrtc


def test_a_missing_component_is_unsupported_and_never_borrowed(index):
    with pytest.raises(Unsupported, match=r"no nvidia-cuda-nvrtc-cu12 12\.8"):
        resolve(["12.8"])[0].library("nvrtc")
    with pytest.raises(Unsupported, match=r"first came with CUDA 12\.4"):
        resolve(["12.3"])[0].library("nvfatbin")
    with pytest.raises(Unsupported, match="only from CUDA 13"):
        resolve(["12.6"])[0].file("nvcc")


def test_a_release_travels_to_another_cache(index, tmp_path, monkeypatch):
    [toolkit] = resolve(["12.6"])
    here = toolkit.library("nvjitlink")
    sent = pickle.dumps(toolkit)
    monkeypatch.setenv("CONFORMANCE_CACHE", str(tmp_path / "other"))
    there = pickle.loads(sent).library("nvjitlink")
    assert str(tmp_path).encode() not in sent
    assert there.path.startswith(str(tmp_path / "other"))
    assert there.sha256 == here.sha256


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("cu126", "12.6"),
        ("cuda12_6", "12.6"),
        ("12060", "12.6"),
        ("cu118", "11.8"),
        ("cu130", "13.0"),
    ],
)
def test_other_programs_spellings_lead_to_the_release(index, name, meant, listed):
    if listed:
        resolve(["all"])
    with pytest.raises(UsageError, match=f"did you mean '{meant}'"):
        resolve([name])
