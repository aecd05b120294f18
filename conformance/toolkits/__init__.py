"""Private: turn a toolkit's name into libraries on disk, and fetch what is missing."""

from conformance.toolkits.cache import cache_dir
from conformance.toolkits.catalogue import releases, wrapper_releases
from conformance.toolkits.disassembler import nvdisasm
from conformance.toolkits.downloads import fetch_ahead
from conformance.toolkits.names import default, resolve
from conformance.toolkits.toolkit import Toolkit
from conformance.toolkits.wrappers import WrapperSite, wrapper_environment

__all__ = [
    "Toolkit",
    "WrapperSite",
    "cache_dir",
    "default",
    "fetch_ahead",
    "nvdisasm",
    "releases",
    "resolve",
    "wrapper_environment",
    "wrapper_releases",
]
