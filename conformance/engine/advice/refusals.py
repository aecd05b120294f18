"""The cause and cure of a refusal."""

import re
from collections.abc import Callable

from conformance.binaries import releases
from conformance.binaries.describe import BSD_NAMES, Description
from conformance.binaries.names import demangle
from conformance.binaries.text import BITCODE_MAGICS
from conformance.engine.advice import undefined
from conformance.engine.advice.link import DEFINED_TWICE, Link, modules
from conformance.model.inputs import Compiled
from conformance.model.kinds import Kind
from conformance.model.options import SPELLINGS
from conformance.model.versions import numbers

_WITHOUT_RDC = (
    "was built without relocatable device code, so it cannot be linked; compile it with -rdc=true"
)
_NOT_EMITTED = (
    "a function that is inline, static or a template is compiled only where it is used, so put "
    "it in a header, drop that word, or instantiate it"
)

# Where the linker's own words are the evidence. `{}` stands for the symbol or value in them.
_BY_MESSAGE = {
    DEFINED_TWICE.pattern: (
        "{} is defined twice; keep one definition, or make one in a header inline or static"
    ),
    r"(?:Prototype|Memory space|Size) doesn't match for '(.+?)'": (
        "the inputs declare {} in different ways; take its declaration from one header"
    ),
    r"'(.+?)' with max regcount of \d+ calls function": (
        "{} may use fewer registers than a function that it calls; compile the callee with the "
        "same -maxrregcount, loosen __launch_bounds__, or link with LTO"
    ),
    r"Entry function '(.+?)' uses too much shared data": (
        "{} and its callees pass the limit on static shared memory; use dynamic shared memory"
    ),
    r"uses too much global constant data": (
        "all inputs share one bank of 64 KiB of constant memory; move tables to __device__ memory"
    ),
    r"recompile with -Xptxas (\S+)": (
        "nvJitLink takes that flag as one word, -Xptxas={0} (the option ptxas_options). An input "
        "that is already machine code must be compiled with it"
    ),
    r"unrecognized option: (-Xptxas|-Xnvvm)\s*$": "nvJitLink takes it as one word: {0}=FLAG",
    r"unrecognized option: (-Xptxas|-Xnvvm) +(\S+)": "nvJitLink takes it as one word: {0}={1}",
    r"PTX \.version (\S+) does not support \.target (\w+)": (
        "the PTX states .version {}, which is from before {}; have its compiler write a newer "
        "version. For LLVM that is a feature such as +ptx80"
    ),
    r"'([^'\n]+)' requires PTX ISA \.version (\d+)\.(\d)": (
        "{0} needs PTX that states .version {1}.{2} or later; for LLVM, add the feature +ptx{1}{2}"
    ),
    r"'([^'\n]+)' requires \.target (\w+) or higher": (
        "{} needs PTX that was compiled for {} or later; linking for that is not enough"
    ),
    r"'(\w+)' without '\.sync' is not supported": (
        "from sm_70 on, {0} must be {0}.sync, with a mask of the threads that take part"
    ),
    r"'((?:wgmma|setmaxnreg|tcgen05)[^'\n]*)' not supported on \.target '(sm_\d+)'": (
        "{0} exists only on a target whose name ends in `a`; compile and link for one, such as "
        "{1}a if that GPU has it"
    ),
    r"PTX with \.target '(\w+a)' cannot be compiled for architecture '(\w+)'": (
        "the linker took PTX for {0}, which serves no other target; link for {0}, or give it an "
        "input that has PTX for {1} alone"
    ),
    r"Debug information not found in presence of \.target debug": (
        "the PTX says `.target ..., debug`, but has no debug sections; take that word out"
    ),
    r"32-Bit ABI": "the PTX is for 32-bit addresses; build it for nvptx64, with .address_size 64",
    r"unsupported architecture \(compute_(\w+)\)": (
        "this linker has dropped sm_{}; use an older one for that architecture"
    ),
    r"(?:unrecognized architecture \(compute_|Value 'sm_)(\d+[af]?)\b": (
        "this linker does not know sm_{}; if that architecture exists, it takes a newer linker"
    ),
    r"'Debug Info Version': IDs have conflicting behaviors": (
        "the inputs' debug information cannot be merged; compile them without lineinfo and debug"
    ),
}


def cause(link: Link) -> str | None:
    # These refuse the options before they look at an input.
    bad_options = "Create" in (link.seen.call or "") or link.seen.code == "UNRECOGNIZED_OPTION"
    causes = (_in_the_message, _option_too_new) if bad_options else _CAUSES
    return next(filter(None, (one(link) for one in causes)), None)


def _in_the_message(link: Link) -> str | None:
    for pattern, hint in _BY_MESSAGE.items():
        if found := re.search(pattern, link.said, re.MULTILINE):
            return hint.format(*map(demangle, found.groups()))
    return None


def _dot_in_a_name(link: Link) -> str | None:
    """LLVM allows dots in names, and PTX does not."""
    near = re.search(r"Parsing error near '(\.\w+)", link.said)
    texts = (one.data for one in link.request.inputs if near and one.kind == Kind.PTX)
    declared = r"(?m)^[ \t]*\.(?:extern|visible|weak|func|entry|global|const|shared)\b.*?\s"
    for ptx in (data.decode(errors="replace") for data in texts):
        assert near
        if found := re.search(rf"{declared}([A-Za-z_$][\w$]*{re.escape(near[1])}[\w.$]*)", ptx):
            if found[1].startswith("llvm."):
                return (
                    f"the compiler does not know the intrinsic {found[1]}, and left it as a call; "
                    "below sm_100, libNVVM has only those of LLVM 7"
                )
            return f"PTX allows no dot in a name, as in {found[1]}; rename it in the front end"
    return None


def _not_ascii(link: Link) -> str | None:
    is_about_text = re.search("non-ASCII|does not match type|Parsing error", link.said)
    for one in link.request.inputs if is_about_text else ():
        if one.kind == Kind.PTX and not one.data.isascii():
            return f"{one.name} is not plain ASCII, as PTX must be even in comments; save it so"
    return None


def _bitcode_as_ltoir(link: Link) -> str | None:
    for one in link.request.inputs if "does not match type" in link.said else ():
        if one.stated_type == Kind.LTOIR and one.data.startswith(BITCODE_MAGICS):
            return f"{one.name} is plain LLVM bitcode; make LTO-IR of it with libNVVM's -gen-lto"
    return None


def _option_too_new(link: Link) -> str | None:
    linker = link.versions.get("nvjitlink")
    for name, value in link.options.given().items() if linker else ():
        since = SPELLINGS[name].since
        if value is not False and since and numbers(since) > numbers(linker or ""):
            return f"the option {name} came with nvJitLink {since}; use that, or leave it out"
    return None


def _switch_in_words(link: Link) -> str | None:
    for flag in link.seen.flags if link.seen.code == "NVVM_COMPILE" else ():
        if found := re.fullmatch(r"(-(?:ftz|fma|prec-div|prec-sqrt)=)(true|false)", flag):
            return f"under LTO, {flag} must be written {found[1]}{int(found[2] == 'true')}"
    return None


def _too_new(link: Link) -> str | None:
    linker = link.versions.get("nvjitlink") or link.versions.get("driver")
    if not linker or link.undefined or link.seen.code == "ARCH_MISMATCH":
        return None
    for item in link.inputs:
        floors = [_floor(link, link.serving(entries)) for entries in modules(item)]
        needed = releases.newest(floors)
        if needed and numbers(needed) > numbers(linker)[:2]:
            knows = numbers(releases.first_to_know(link.arch or "")) <= numbers(linker)
            return (
                f"{item.name} is newer than this linker: it needs CUDA {needed} at least; "
                "use a newer linker"
            ) + (", or build it with a CUDA that is no newer than the linker" * knows)
    return None


def _ltoir_without_lto(link: Link) -> str | None:
    by_driver = "nvjitlink" not in link.versions and "driver" in link.versions
    if link.options.lto and not by_driver:
        return None
    for item in link.inputs:
        if any(all(e.holds_ltoir for e in entries) for entries in modules(item)):
            cure = "use nvJitLink with lto=true" if by_driver else "set the option lto=true (-lto)"
            return f"{item.name} holds only LTO-IR, which takes link-time optimisation; {cure}"
    return None


def _lto_without_ltoir(link: Link) -> str | None:
    request = link.request
    all_known = len(link.inputs) == len(request.inputs) > 0
    plain = [i.name for i in link.inputs if not i.holds_ltoir and i.kind != Kind.CUDA]
    if not all_known or not plain or not link.options.lto:
        return None
    said = link.seen.error_log
    if len(plain) == len(request.inputs) and re.search("NO_MODULE|-ptx requires", said):
        return "LTO is on, but no input holds LTO-IR; compile the inputs with -dlto, or drop lto"
    if "-ptx requires" in said:
        return f"PTX output takes LTO-IR in every input, and {plain[0]} has none; use -dlto for it"
    return None


def _no_entry_for_arch(link: Link) -> str | None:
    arch = link.arch
    for item in link.inputs if arch else ():
        for entries in modules(item):
            # A refusal over symbols is about this module only if it would have defined them.
            relevant = not link.undefined or _may_define(entries, link.undefined)
            if relevant and not link.serving(entries):
                present = dict.fromkeys(name for e in entries for name in e.architectures)
                return (
                    f"{item.name} has code for {', '.join(present)} and none for {arch}; "
                    f"build it for {arch}, or link for an architecture that it has"
                )
    return None


def _not_relocatable(link: Link) -> str | None:
    for item in link.inputs:
        if BSD_NAMES in item.notes:
            return f"{item.name} {BSD_NAMES}"
        for part in item.entries if item.kind == Kind.ARCHIVE else (item,):
            relevant = not link.undefined or _may_define([part], link.undefined)
            if part.relocatable is False and relevant:
                return f"{item.name} {_why_not_relocatable(link, item)}"
    return None


def _why_not_relocatable(link: Link, item: Description) -> str:
    """PTX does not record -rdc. All that shows is that it defines nothing."""
    recipe = next((one.recipe for one in link.step.inputs if one.name == item.name), None)
    if item.kind != Kind.PTX or (isinstance(recipe, Compiled) and _turns_rdc_off(recipe)):
        return _WITHOUT_RDC
    if isinstance(recipe, Compiled):
        return f"defines nothing; {_NOT_EMITTED}"
    return f"{_WITHOUT_RDC}. If it had that flag: {_NOT_EMITTED}"


def _turns_rdc_off(recipe: Compiled) -> bool:
    return any(re.fullmatch(r"-(rdc|-relocatable-device-code)=false", f) for f in recipe.flags)


_CAUSES: tuple[Callable[[Link], str | None], ...] = (
    _in_the_message,
    _dot_in_a_name,
    _not_ascii,
    _bitcode_as_ltoir,
    _switch_in_words,
    _ltoir_without_lto,
    _lto_without_ltoir,
    _too_new,  # after the certain causes, since some linkers do take newer cubins
    undefined.twin,
    undefined.missing_library,
    _no_entry_for_arch,
    _not_relocatable,
)


def _floor(link: Link, entries: list[Description]) -> str:
    """No linker before this release takes the image of one module that this link would use."""
    used = [entry for entry in entries if entry.holds_ltoir == bool(link.options.lto)] or entries
    stated = {entry.toolkit or entry.oldest_linker for entry in entries}

    def of(entry: Description) -> str:
        # A fatbin only narrows its LTO-IR down to several releases. The images beside it may tell.
        possible = [one for one in entry.possible_toolkits if one in stated]
        return entry.oldest_linker or next(iter(possible or entry.possible_toolkits), "0")

    return min(map(of, used), key=numbers, default="0")


def _may_define(entries: list[Description], symbols: list[str]) -> bool:
    """LTO-IR lists no symbols, and code built without -rdc has lost its unused functions."""
    return any(
        entry.holds_ltoir or entry.relocatable is False or set(symbols) & set(entry.defined)
        for entry in entries
    )
