"""What is suspect about a link that succeeded. Inputs are described only if it is odd or slow."""

import re
from collections.abc import Iterator
from contextlib import suppress

from conformance.binaries import hostobject
from conformance.binaries.errors import FormatError
from conformance.binaries.names import demangle
from conformance.checks.outputs import NoOutput, module_of
from conformance.checks.rules import reported_errors
from conformance.engine.advice.link import Link, modules
from conformance.model.kinds import Kind
from conformance.model.text import first_error

_WITHOUT_RDC = "was built without relocatable device code, so the linker ignores it"
# Both must be passed, so that a busy host does not make a small link look slow.
_SLOW_SECONDS = 1.0
_MUCH_PTX_BYTES = 250_000


def of(link: Link) -> Iterator[str]:
    seen = link.seen
    if any(reported_errors(seen)):
        printed = first_error(f"{seen.stderr}\n{seen.error_log}")
        yield f"the link succeeded, but printed an error: {' '.join(printed.split())}"
    elif seen.stderr.strip():
        yield "the link succeeded, but printed to stderr"
    with suppress(NoOutput, FormatError):
        if lost := _lost_kernels(link, module_of(seen).kernels):
            yield lost
    if seen.seconds > _SLOW_SECONDS and (slow := slow_for_want_of_a_cubin(link)):
        yield slow


def slow_for_want_of_a_cubin(link: Link) -> str | None:
    for item in link.inputs:
        choices = [link.serving(entries) for entries in modules(item)]
        only_ptx = [each for each in choices if each and all(e.kind == Kind.PTX for e in each)]
        size = sum(max(entry.size for entry in entries) for entries in only_ptx)
        if size > _MUCH_PTX_BYTES:
            return (
                f"{item.name} has no cubin for {link.arch}, so each link assembles "
                f"{size / 1e6:.1f} MB of its PTX, which is slow; ship a cubin for {link.arch}"
            )
    return None


def _lost_kernels(link: Link, kernels: list[str]) -> str | None:
    for payload in link.request.inputs:
        if payload.kind == Kind.OBJECT:
            host = hostobject.read(payload.data)
            if host.fatbins and not host.relocatable:
                return f"{payload.name} {_WITHOUT_RDC}; compile it with -rdc=true"
    # The linker looks for each name anywhere in a mangled one, and `*` is a wildcard.
    patterns = {n: re.escape(n).replace(r"\*", ".*") for n in link.options.kernels_used or ()}
    if absent := [n for n, p in patterns.items() if not any(re.search(p, k) for k in kernels)]:
        return f"kernels_used names {', '.join(absent)}, but the output has no such kernel"
    if kernels or link.options.incremental:
        return None
    for item in link.inputs:
        if item.kernels:
            return (
                f"the output has no kernel, though {item.name} defines {demangle(item.kernels[0])}"
            )
    cure = "; under LTO, a kernel in NVVM IR stays only if @llvm.used lists it"
    return "the output has no kernel" + (cure if link.options.lto else "")
