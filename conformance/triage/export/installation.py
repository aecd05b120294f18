"""Where the library under test is here, and how a reader of the report gets the same."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from conformance.engine.matrix import Cell
from conformance.engine.staging import Stage
from conformance.model.errors import Unsupported
from conformance.model.result import Result
from conformance.toolkits import Toolkit, components
from conformance.toolkits.wheels import WheelToolkit
from conformance.triage.export.plan import ExportPlan

_TITLES = {"nvjitlink": "nvJitLink", "nvrtc": "NVRTC", "nvvm": "libNVVM", "nvcc": "nvcc"}


@dataclass(frozen=True)
class Installation:
    title: str
    version: str
    library: str
    """The programs' first argument."""
    requirements: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)

    @property
    def file_pattern(self) -> str:
        """The library's file name in a wheel. A toolkit's folder adds more digits."""
        return re.sub(r"\.so\b.*", ".so*", Path(self.library).name)


def installation_for(plan: ExportPlan, cell: Cell, result: Result) -> Installation:
    if plan.tool == "driver":
        driver = result.libraries["driver"]
        return Installation(f"cuLink of driver {driver.version}", driver.version, driver.path)
    stage, target = Stage(cell), cell.target
    tool = stage.producer(plan.producer) if plan.producer else stage.linker()
    toolkit, paths = target.producer if plan.producer else target.toolkit, dict(tool.libraries)
    main: str = next(name for name in ("nvjitlink", "nvvm", "nvrtc", "nvcc") if name in paths)
    version = result.libraries[main].version if main in result.libraries else toolkit.version
    title, needed, environment = f"{_TITLES[main]} {version}", [main], {}
    wrappers = []
    if plan.tool == "nvcc":
        needed = list(components.COMPILER_PARTS)
    elif plan.tool == "nvrtc" and plan.needs_toolkit_headers:
        needed += components.HEADERS
        environment["CUDA_INCLUDE"] = os.pathsep.join(map(str, toolkit.include_dirs()))
    elif plan.tool == "numba":
        versions = stage.versions | result.versions
        title = f"numba-cuda {versions['numba-cuda']} with {title}"
        needed = ["nvjitlink", "nvvm", "nvrtc", *components.HEADERS]
        wrappers = [f"{n}=={versions[n]}" for n in ("numba-cuda", "cuda-core", "cuda-bindings")]
        environment["CUDA_FILES"] = os.pathsep.join(paths.values())
        environment |= {"PYTHONPATH": tool.site} if tool.site else {}
    requirements = _requirements(toolkit, needed, {main: version})
    return Installation(title, version, paths[main], wrappers + requirements, environment)


def _requirements(toolkit: Toolkit, needed: list[str], known: dict[str, str]) -> list[str]:
    pins: dict[str, str] = {}
    for component in needed:
        with suppress(Unsupported):
            version = known.get(component, "{}.{}.*".format(*toolkit.release))
            if isinstance(toolkit, WheelToolkit):
                version = toolkit.component_version(component)
            pins.setdefault(components.package_of(component, toolkit.release[0]), version)
    return [f"{package}=={version}" for package, version in pins.items()]
