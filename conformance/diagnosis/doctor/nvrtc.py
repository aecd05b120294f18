"""What NVRTC needs beside itself: its builtins, and headers of its own release."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from conformance.diagnosis.doctor import cures, libraries
from conformance.diagnosis.doctor.environment import Environment
from conformance.diagnosis.doctor.findings import Remark
from conformance.diagnosis.doctor.libraries import Copy
from conformance.model.errors import UsageError
from conformance.model.versions import minor, numbers
from conformance.toolkits import labels

# These open NVRTC themselves, and not through cuda-pathfinder.
_DIRECT_CALLERS = ("torch", "pytorch", "tensorrt", "jax", "tensorflow")


def of_builtins(environment: Environment, nvrtc: Copy) -> Iterator[Remark]:
    """Some releases look for their builtins on the loader's path, and not beside themselves."""

    def complaint(*loaded_first: str) -> str:
        return environment.ask("builtins", [*loaded_first, str(nvrtc.path)]).get("log", "")

    try:
        if not (said := complaint()):
            return
        is_mended = "cuda-pathfinder" in environment.packages and not complaint("nvrtc")
    except UsageError:  # it cannot be loaded at all, which the trials show
        return
    text = f"{nvrtc} cannot open its builtins when it is loaded by its path: {said.splitlines()[0]}"
    direct = [name for name in environment.packages if name.startswith(_DIRECT_CALLERS)]
    cure = cures.search_first(nvrtc.path.parent)
    if is_mended and not direct:
        yield Remark("warning", f"{text} Through cuda-pathfinder it can.", cure)
    else:
        yield Remark("problem", text, cure)


def of_headers(
    environment: Environment, nvrtc: Copy, folders: Mapping[Path, str]
) -> Iterator[Remark]:
    """Header libraries ask for the compiler's version, and take the runtime's headers to match."""
    for folder in [one for one in folders if libraries.has_runtime_headers(one)][:1]:
        release, wanted = labels.of_headers(folder) or "", numbers(nvrtc.version)[:2]
        if not release or numbers(release)[:2] == wanted:
            return
        package = environment.packages.get(folders[folder])
        origin = f"{package.name} {package.version}" if package else folders[folder]
        whose = f"The CUDA {minor(release)} headers at {folder}, from {origin},"
        cure = cures.add(
            environment, "runtime", nvrtc.version, package.manager if package else None
        )
        if numbers(release) < wanted:
            harm = "Code that asks for the compiler's version then misses their newer types."
            yield Remark("problem", f"{whose} are older than {nvrtc}. {harm}", cure)
        else:
            yield Remark("warning", f"{whose} are newer than {nvrtc}, and may not compile.", cure)
