"""Toolkits that are already on this host."""

from pathlib import Path

import pytest

from conformance.model.errors import HarnessError, Unsupported, UsageError
from conformance.toolkits import default, nvdisasm, resolve
from conformance.toolkits.names import DEFAULT_VERSION

LINKER_AND_NVRTC = ("lib/libnvJitLink.so.12.6.85", "lib/libnvrtc.so.12", "lib/libnvrtc-builtins.so")


@pytest.fixture
def folder(bare_host, tmp_path):
    def make(files):
        for name in files:
            path = tmp_path / "cuda" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(files[name] if isinstance(files, dict) else "")
        return str(tmp_path / "cuda")

    return make


@pytest.mark.parametrize(
    "files",
    [
        ["lib64/libnvJitLink.so.12.6.85", "lib64/stubs/libnvJitLink.so"],
        {"lib64/libnvJitLink.so.12": "", "version.json": '{"libnvjitlink":{"version":"12.6.85"}}'},
        ["lib/libnvJitLink.so.12", "conda-meta/libnvjitlink-12.6.85-h1_0.json"],
        ["nvidia/nvjitlink/lib/libnvJitLink.so.12", "nvidia_nvjitlink_cu12-12.6.85.dist-info/A"],
        {"libnvJitLink.so": "\0Cuda compilation tools, release 12.6, V12.6.85\0"},
        {"bin/nvcc": "release 12.6, V12.6.85"},
    ],
    ids=["file name", "version.json", "conda", "dist-info", "bytes", "only nvcc"],
)
def test_a_folder_tells_its_version(folder, files):
    [toolkit] = resolve([folder(files)])
    assert (toolkit.version, toolkit.release) == ("12.6.85", (12, 6))
    assert resolve([toolkit.name]) == [toolkit]


def test_wheels_of_two_majors_are_not_mixed(folder):
    files = ["nvidia/cu13/lib/libnvJitLink.so.13", "nvidia_nvjitlink-13.0.88.dist-info/A"]
    files += [f"nvidia/cuda_nvrtc/{name}" for name in LINKER_AND_NVRTC]
    [toolkit] = resolve([folder(files)])
    assert toolkit.version == "13.0.88"
    with pytest.raises(Unsupported, match="has no libnvrtc"):
        toolkit.library("nvrtc")


def test_nvrtc_without_builtins_is_unsupported(folder):
    with pytest.raises(Unsupported, match="libnvrtc-builtins"):
        resolve([folder(LINKER_AND_NVRTC[:2])])[0].library("nvrtc")


def test_a_library_is_resolved_and_its_hash_follows_its_contents(folder):
    real = Path(folder(LINKER_AND_NVRTC), LINKER_AND_NVRTC[0])
    real.with_name("libnvJitLink.so").symlink_to(real.name)
    [toolkit] = resolve(["cuda"])
    before = toolkit.library("nvjitlink")
    real.write_text("rebuilt")
    assert before.path == str(real)
    assert toolkit.library("nvjitlink").sha256 != before.sha256


def test_include_dirs_of_a_folder(folder):
    headers = ["cuda_fp16.h", "crt/host_defines.h", "cccl/cuda/std/type_traits"]
    root = folder([*LINKER_AND_NVRTC, *(f"include/{header}" for header in headers)])
    assert resolve([root])[0].include_dirs() == [Path(root, "include"), Path(root, "include/cccl")]


@pytest.mark.parametrize(
    ("file", "message"), [("notes.txt", "holds no nvJitLink"), ("libnvJitLink.so", "cannot tell")]
)
def test_a_folder_that_is_no_toolkit(folder, file, message):
    with pytest.raises(UsageError, match=message):
        resolve([folder([file])])


def test_the_default_is_the_installed_toolkit_only_if_it_can_compile(folder, monkeypatch):
    with pytest.raises(UsageError, match="no CUDA toolkit is installed"):
        resolve(["installed"])
    monkeypatch.setenv("CUDA_HOME", folder(LINKER_AND_NVRTC[:1]))
    assert default().version == DEFAULT_VERSION
    folder(LINKER_AND_NVRTC)
    assert [default()] == resolve(["installed"])
    assert (default().name, default().version) == ("installed", "12.6.85")


def test_a_folder_of_wheels_gives_a_toolkit_for_each_linker(index, tmp_path):
    wheels = index.save(tmp_path / "w", "nvidia_nvjitlink_cu12", "nvidia_cuda_nvrtc")
    toolkits = resolve([str(wheels)])
    assert [each.version for each in toolkits] == ["12.3.52", "12.6.20", "12.6.85", "12.8.93"]
    assert resolve([each.name for each in toolkits]) == toolkits
    assert Path(toolkits[1].library("nvjitlink").path).read_text() == "linker 12.6.20"
    assert toolkits[1].library("nvrtc").version == "12.6.20"
    with pytest.raises(Unsupported, match="no nvidia-cuda-nvrtc-cu12 wheel"):
        toolkits[0].library("nvrtc")  # every NVRTC there is newer than this linker
    assert index.requests == []


@pytest.mark.parametrize("rebuild", ["13.0.88.post1", "13.0.88+patched", "13.0.88+fix2"])
def test_a_wheel_is_not_mistaken_for_its_rebuild_beside_it(index, tmp_path, rebuild):
    index.publish_linker(rebuild)
    toolkits = resolve([str(index.save(tmp_path / "w", "nvidia_nvjitlink-13.0.88"))])
    assert {each.version for each in toolkits} == {"13.0.88", rebuild}
    for each in toolkits:
        library = each.library("nvjitlink")
        assert Path(library.path).read_text() == f"linker {each.version}"
        assert library.version == each.version


def test_a_rebuilt_wheel_is_unpacked_again(index, tmp_path):
    [toolkit] = resolve([str(index.save(tmp_path / "w", "nvidia_nvjitlink-13.0.88"))])
    toolkit.library("nvjitlink")
    index.publish("nvidia-nvjitlink", "13.0.88", {"nvidia/lib/libnvJitLink.so": "private build"})
    index.save(tmp_path / "w", "nvidia_nvjitlink-13.0.88")
    assert Path(toolkit.library("nvjitlink").path).read_text() == "private build"


def test_a_broken_or_foreign_wheel(bare_host):
    for name, message in [("nvidia_nvjitlink", "not a whole wheel"), ("numpy", "not a wheel of")]:
        wheel = Path(f"{name}-13.0.88-py3-none-any.whl")
        wheel.write_text("cut")
        with pytest.raises(UsageError, match=message):
            resolve([str(wheel)])[0].library("nvjitlink")


@pytest.mark.parametrize("truth", ["12.1.105", "12.6.20"])
@pytest.mark.parametrize(
    "files",
    [
        ["lib64/libnvJitLink.so.12.6.85"],
        ["lib/libnvJitLink.so.12", "conda-meta/libnvjitlink-12.6.85-h1_0.json"],
        ["nvidia/nvjitlink/lib/libnvJitLink.so.12", "nvidia_nvjitlink_cu12-12.6.85.dist-info/A"],
    ],
    ids=["file name", "conda", "dist-info"],
)
def test_another_release_under_a_folders_label_is_refused(folder, files, truth):
    [toolkit] = resolve([folder(dict.fromkeys(files, f"Cuda compilation tools, V{truth}"))])
    with pytest.raises(HarnessError, match=f"labelled 12.6.85, but .* it is {truth}"):
        toolkit.library("nvjitlink")


def test_another_release_in_a_wheel_is_refused_but_a_rebuild_is_not(index, tmp_path):
    for label in ("13.0.88.post1", "13.1.80"):
        index.publish("nvidia-nvjitlink", label, {"nvidia/lib/libnvJitLink.so": "tools, V13.0.88"})
    wheels = index.save(
        tmp_path / "w", "nvidia_nvjitlink-13.0.88.post1", "nvidia_nvjitlink-13.1.80"
    )
    rebuilt, mislabelled = resolve([str(wheels)])
    assert rebuilt.library("nvjitlink").version == "13.0.88.post1"
    with pytest.raises(HarnessError, match=r"labelled 13\.1\.80"):
        mislabelled.library("nvjitlink")


def test_nvdisasm_is_the_pinned_wheel_or_else_an_installed_one(index, folder, monkeypatch):
    with pytest.raises(Unsupported, match="nvdisasm is not installed"):
        nvdisasm()
    monkeypatch.setenv("CUDA_HOME", folder({"bin/nvdisasm": "installed"}))
    assert nvdisasm().read_text() == "installed"
    index.publish("nvidia-cuda-nvdisasm", "13.5.76", {"nvidia/cu13/bin/nvdisasm": "pinned"})
    assert nvdisasm().read_text() == "pinned"
    index.requests.clear()
    assert nvdisasm().read_text() == "pinned" and index.requests == []


def test_the_installed_toolkit_is_found_as_nvidia_s_packages_find_it(folder, monkeypatch, tmp_path):
    nvvm = ["nvvm/lib64/libnvvm.so.4", "nvvm/libdevice/libdevice.10.bc"]
    files = [f"{home}/{name}" for home in ("home", "path") for name in (*LINKER_AND_NVRTC, *nvvm)]
    root = Path(folder([*files, "site/nvidia/nvjitlink/lib/libnvJitLink.so.12.8.93"]))
    monkeypatch.setenv("CUDA_HOME", str(root / "home"))
    monkeypatch.setenv("CUDA_PATH", str(root / "path"))
    assert resolve(["installed"])[0].root == root / "path"

    monkeypatch.syspath_prepend(root / "site")
    [toolkit] = resolve(["installed"])
    assert toolkit.version == "12.8.93"
    assert toolkit.library("nvvm").path == str(root / "path" / nvvm[0])
    assert toolkit.file("libdevice.10.bc") == root / "path" / nvvm[1]
