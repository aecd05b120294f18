"""Tell the version of a toolkit's file without loading or running it."""

import mmap
import re
from contextlib import suppress
from pathlib import Path

from conformance.model.errors import HarnessError
from conformance.model.library import Library
from conformance.model.versions import numbers
from conformance.toolkits import cache, components

_IN_FILE_NAME = re.compile(r"\.so\.([1-9]\d\.\d+\.\d+)$")
_IN_BANNER = re.compile(rb", V(\d\d\.\d+\.\d+)")
_IN_RUNTIME_HEADER = re.compile(rb"#define\s+CUDART_VERSION\s+(\d+)")
# NVIDIA's names for the components. conda's packages have the same, with hyphens.
_VENDOR_NAMES = {
    "nvjitlink": ("libnvjitlink",),
    "nvrtc": ("cuda_nvrtc",),
    "nvcc": ("cuda_nvcc", "cuda_nvcc_tools"),
    "nvvm": ("libnvvm", "cuda_nvvm_impl", "cuda_nvcc"),
    "nvfatbin": ("libnvfatbin",),
    "cuobjdump": ("cuda_cuobjdump",),
}


def version_of(component: str, path: Path, root: Path) -> str | None:
    if in_name := _IN_FILE_NAME.search(path.resolve().name):
        return in_name[1]
    # A link out of the folder leads to a file that the folder's records do not describe.
    described = path.resolve().is_relative_to(root)
    recorded = described and (_from_wheel(component, path, root) or _from_vendor(component, root))
    return recorded or from_banner(path)


def of_headers(folder: Path) -> str | None:
    """The CUDA release of a toolkit's include folder, as far as it or its wheel says."""
    for top in (folder, *[folder.parent] * (folder.name == "cccl")):
        with suppress(OSError):
            if stated := _IN_RUNTIME_HEADER.search((top / "cuda_runtime_api.h").read_bytes()):
                return f"{int(stated[1]) // 1000}.{int(stated[1]) % 1000 // 10}"
    site = next((above.parent for above in folder.parents if above.name == "nvidia"), None)
    for component, header in components.HEADERS.items():
        if site and (folder / header).is_file():
            return _from_wheel(component, folder, site)
    return None


def verified(library: Library) -> Library:
    """Refuse a library whose own bytes name another release than its file name or package does.

    Asking the loaded library is not enough: it gives no patch number, and up to 12.2 nothing.
    """
    memo = cache.cache_dir() / "banners" / f"{library.sha256}.json"
    if "version" not in (record := cache.read_record(memo)):
        record = {"version": from_banner(Path(library.path))}
        with suppress(HarnessError):  # a read-only cache is only slower
            cache.write_record(memo, record)
    own = record["version"]
    if own and library.version != "unknown" and numbers(own) != numbers(library.version)[:3]:
        raise HarnessError(
            f"{library.path} is labelled {library.version}, but the library says that it is {own}; "
            "install the package again"
        )
    return library


def _from_wheel(component: str, path: Path, root: Path) -> str | None:
    cuda12, later = components.packages_of(component)
    in_cuda12_layout = path.is_relative_to(root / "nvidia") and not re.search(
        r"/nvidia/cu\d+/", path.as_posix()
    )
    found = {
        info.name.removesuffix(".dist-info").partition("-")[2]
        for package in (
            [cuda12, components.package_of(component, 11)] if in_cuda12_layout else [later]
        )
        for folder in (root, root / "dist-info")
        for info in folder.glob(f"{package.replace('-', '_')}-*.dist-info")
    }
    # Installing over an older wheel leaves both records, and then neither can be trusted.
    return found.pop() if len(found) == 1 else None


def _from_vendor(component: str, root: Path) -> str | None:
    described = cache.read_record(root / "version.json")
    for name in _VENDOR_NAMES[component]:
        if isinstance(described.get(name), dict) and "version" in described[name]:
            return str(described[name]["version"])
        for record in root.glob(f"conda-meta/{name.replace('_', '-')}-[0-9]*.json"):
            return record.name.split("-")[-2]
    return None


def from_banner(path: Path) -> str | None:
    """The compilers and the linker carry the banner "release 12.9, V12.9.86"."""
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            banner = _IN_BANNER.search(data)
            return banner[1].decode() if banner else None
    except (OSError, ValueError):  # ValueError: the file is empty
        return None
