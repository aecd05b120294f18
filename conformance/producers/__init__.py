"""Private: the compilers and packers that make a linker's inputs."""

FACTORIES = {
    "nvrtc": "conformance.producers.nvrtc:Nvrtc",
    "nvvm": "conformance.producers.nvvm:LibNvvm",
    "numba": "conformance.producers.numba_cuda:Numba",
    "nvfatbin": "conformance.producers.nvfatbin:NvFatbin",
    "nvcc": "conformance.producers.nvcc:Nvcc",
}
