"""Capture of the Python wrappers, which reach nvJitLink through dlopen and dlsym."""

import sys

import pytest

from conformance import toolkits
from conformance.binaries import fixtures

PROLOGUE = """
import ctypes, pathlib, site, sys
library, folder, *paths = sys.argv[1:]
ctypes.CDLL(library)
if folder:
    site.addsitedir(folder)
kernel, bump = (pathlib.Path(path).read_bytes() for path in paths)
"""
PROGRAMS = {
    "cuda-bindings": """
from cuda.bindings import nvjitlink as api
handle = api.create(2, ["-arch=sm_90", "-lto"])
for data in (kernel, bump):
    api.add_data(handle, api.InputType.LTOIR, data, len(data), "module")
api.complete(handle)
cubin = bytearray(api.get_linked_cubin_size(handle))
api.get_linked_cubin(handle, cubin)
""",
    "cuda-core": """
from cuda.core import Linker, LinkerOptions, ObjectCode
options = LinkerOptions(arch="sm_90", link_time_optimization=True, max_register_count=40)
cubin = Linker(*map(ObjectCode.from_ltoir, (kernel, bump)), options=options).link("cubin").code
""",
    "numba-cuda": """
from numba.cuda.cudadrv.driver import _Linker
linker = _Linker(cc=(9, 0), lto=True)
linker.add_ltoir(kernel)
linker.add_ltoir(bump)
cubin = linker.complete().code
""",
}
EPILOGUE = 'pathlib.Path("linked.cubin").write_bytes(cubin)'
INPUTS = [fixtures.path(f"ltoir/{name}-12.0.ltoir") for name in ("kernel", "bump")]


def library_of(release):
    return toolkits.resolve([release])[0].library("nvjitlink").path


@pytest.mark.parametrize("package", PROGRAMS)
def test_a_wrappers_link_is_replayed_byte_for_byte(package, cli, replay, tmp_path):
    packages = list(PROGRAMS)[: list(PROGRAMS).index(package) + 1]  # each needs those before it
    site = toolkits.wrapper_environment(packages, 13, {}).site or ""
    program = [sys.executable, "-c", PROLOGUE + PROGRAMS[package] + EPILOGUE]
    done = cli("capture", "--out", "captured", "--", *program, library_of("13.5"), site, *INPUTS)
    assert done.returncode == 0, done.stderr

    outcome, _, cubin = replay("13.5")
    assert outcome == "pass"
    assert cubin == (tmp_path / "linked.cubin").read_bytes()


def test_two_releases_in_one_process_are_told_apart(cli):
    program = """
import ctypes, sys
for path in sys.argv[1:]:
    create = ctypes.CDLL(path).nvJitLinkCreate
    print(create(ctypes.byref(ctypes.c_void_p()), 1, (ctypes.c_char_p * 1)(b"-" + path.encode())))
"""
    command = [sys.executable, "-c", program, library_of("12.9"), library_of("13.5")]
    done = cli("capture", "--out", "captured", "--json", "--", *command)
    assert [record["toolkit"][:4] for record in done.records[:-1]] == ["12.9", "13.5"]


def test_a_linker_built_into_a_wrapper_is_named(cli):
    link = "link(sys.argv[1:], backend='pynvjitlink', toolkit='12.9')"
    program = f"import sys; from conformance import link; {link}"
    inputs = [fixtures.path(f"objects/{name}-12.0.ptx") for name in ("kernel", "bump")]
    done = cli("capture", "--out", "captured", "--", sys.executable, "-c", program, *inputs)
    assert done.returncode == 0, done.stderr
    assert "nvJitLink is statically linked into" in done.stderr
    assert "pynvjitlink" in done.stderr
