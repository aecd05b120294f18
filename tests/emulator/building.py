"""Link test kernels with one fixed release, so that stored replies stay replies to this code."""

import conformance
from conformance.model.launch import Argument

TOOLKIT = "13.5.79"
ARCHS = ("sm_75", "sm_89", "sm_90", "sm_100", "sm_120")


def cubin(source, arch="sm_90", name="kernel.cu", **how):
    given = conformance.Input(source, name)
    return conformance.link([given], arch=arch, toolkit=TOOLKIT, backend="nvjitlink", **how).cubin


def given(array, **more):
    dtype = f"{array.dtype.kind}{8 * array.itemsize}"
    return Argument(dtype=dtype, values=tuple(array.ravel().tolist()), **more)


def scalar(value, dtype="i32"):
    return Argument(dtype=dtype, values=(value,), scalar=True)
