import sys
from pathlib import Path

import pytest

from conformance.model.errors import HarnessError, Unsupported, UsageError
from conformance.toolkits import WrapperSite, wrapper_environment, wrapper_releases

CORE = ("cuda-core", "cuda-bindings")


@pytest.fixture(autouse=True)
def wrappers(index, monkeypatch):
    for version in ("12.9.1", "13.0.0", "13.10.0"):
        index.publish("cuda-bindings", version, {"bindings.py": ""}, ["nvidia-nvjitlink"])
    for version in ("1.2.2", "1.3.1"):
        index.publish("cuda-core", version, {"core.py": ""})
    for version in ("2.4.0", "2.5.0"):
        index.publish("numpy", version)
    index.publish("numba-cuda", "0.30.4", requires=["numpy", "cuda-core>=1.3"])
    # Wrappers that the developer has installed would be used in place of these.
    monkeypatch.setattr(sys, "path", [p for p in sys.path if not any(Path(p).glob("cuda_bind*"))])


def installed(environment):
    return sorted(path.stem for path in Path(environment.site).glob("*.dist-info"))


def test_each_major_gets_its_bindings_compiled_and_no_nvidia_library(monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", True)  # so Python would not compile them itself
    old, new = (wrapper_environment(["cuda.bindings"], major, {}) for major in (12, 13))
    assert installed(old) == ["cuda_bindings-12.9.1"]
    assert new.versions == {"cuda-bindings": "13.10.0"}
    assert any(Path(new.site).glob("__pycache__/bindings.*.pyc"))


def test_versions_passed_back_give_the_same_folder_offline(index):
    pinned = wrapper_environment(CORE, 13, {"cuda_core": "1.2.2"})
    newest = wrapper_environment(CORE, 13, {})
    index.requests.clear()
    assert (pinned.versions["cuda-core"], newest.versions["cuda-core"]) == ("1.2.2", "1.3.1")
    assert wrapper_environment(CORE, 13, pinned.versions) == pinned
    assert wrapper_environment(CORE, 13, newest.versions) == newest
    assert wrapper_environment(CORE, 13, {"numba-cuda": "0.30.4"}) == newest
    assert index.requests == []


def test_numba_gets_a_numpy_that_it_works_with_unless_pinned():
    packages = ("numba-cuda", *CORE)
    assert "numpy-2.4.0" in installed(wrapper_environment(packages, 13, {}))
    pinned = wrapper_environment(packages, 13, {"numpy": "2.5.0"})
    assert "numpy-2.5.0" in installed(pinned)
    assert wrapper_environment(packages, 13, pinned.versions) == pinned


def test_this_interpreter_is_used_when_it_fits(tmp_path, monkeypatch):
    (tmp_path / "own/cuda_bindings-13.0.0.dist-info").mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path / "own")
    own = WrapperSite(None, {"cuda-bindings": "13.0.0"})
    assert wrapper_environment(["cuda-bindings"], 13, {}) == own
    assert wrapper_environment(["cuda-bindings"], 13, own.versions) == own
    assert wrapper_environment(["cuda-bindings"], 12, {}).site
    assert wrapper_environment(["cuda-bindings"], 13, {"cuda-bindings": "13.10.0"}).site


def test_a_damaged_environment_is_installed_again_at_the_same_versions(index):
    environment = wrapper_environment(CORE, 13, {})
    Path(environment.site, "core.py").unlink()
    index.publish("cuda-core", "1.4.0", {"core.py": ""})
    assert wrapper_environment(CORE, 13, {}) == environment
    assert Path(environment.site, "core.py").exists()


@pytest.mark.parametrize(
    ("packages", "pins", "error", "message"),
    [
        (CORE, {"cuda-core": "1.2.9"}, UsageError, "did you mean cuda-core==1.2.2"),
        (CORE, {"cuda-core": "new"}, UsageError, "does not name a version"),
        (("numba-cuda", *CORE), {"cuda-core": "1.2.2"}, UsageError, "cannot be installed together"),
        (CORE, {"cuda-bindings": "12.9.1"}, Unsupported, "not for CUDA 13"),
        (["pynvjitlink-cu12"], {}, Unsupported, "no wheel of pynvjitlink-cu12"),
    ],
)
def test_what_cannot_be_installed_says_why(packages, pins, error, message):
    with pytest.raises(error, match=message):
        wrapper_environment(packages, 13, pins)


def test_an_unreachable_index(index):
    index.stop()
    with pytest.raises(HarnessError, match=r"cannot install.*cannot reach the package index"):
        wrapper_environment(CORE, 13, {})


def test_a_folder_of_wheels_and_an_index_with_a_password(index, tmp_path, monkeypatch):
    index.login = "me:hunter2"
    monkeypatch.setenv("PIP_INDEX_URL", index.url.replace("//", "//me:hunter2@"))
    assert wrapper_environment(CORE, 12, {}).versions["cuda-bindings"] == "12.9.1"
    monkeypatch.setenv("PIP_NO_INDEX", "yes")
    wheels = index.save(tmp_path / "w", "cuda_bindings-13.0", "cuda_core")
    monkeypatch.setenv("PIP_FIND_LINKS", f"{wheels} {tmp_path / 'missing'}")
    assert wrapper_environment(CORE, 13, {}).versions["cuda-bindings"] == "13.0.0"


def test_wrapper_releases_ascend():
    assert wrapper_releases("cuda.bindings") == ["12.9.1", "13.0.0", "13.10.0"]
