"""PTX: its header and the names that it declares at module level."""

import math
import re
from collections.abc import Iterator

from conformance.binaries import symbols, text
from conformance.binaries.errors import FormatError
from conformance.binaries.symbols import Binding, Space, Symbol

_NAME = r"[A-Za-z_$%][\w$]*+"
_VERSION = re.compile(r"\s*\.version\s+(\d{1,3}\.\d{1,3})\b")
_TARGET = re.compile(r"\.target\s[\w\s,]{0,200}?\b((?:sm|compute)_\d{1,4}[a-z]?)\b")
_RELEASE = re.compile(r"Cuda compilation tools, release (\d{1,3}\.\d{1,3})\b")
_STRUCTURE = re.compile(r'[{};]|"(?:[^"\\\n]|\\.)*+"?')
_ATTRIBUTE = re.compile(r"\.attribute\s*+\((?:[^()]|\([^()]*+\))*+\)")
_DECLARES = re.compile(r"\.(entry|func|global|const|shared|alias)\b")
_LINKAGE = re.compile(r"\.(visible|extern|weak|common)\b")
_FUNCTION = re.compile(rf"\s*+(?:\([^()]*+\))?\s*+({_NAME})")
_VARIABLE = re.compile(rf"(?<![.\w$%])({_NAME})((?:\s*+\[\s*+\d{{0,18}}\s*+\]){{0,8}})")
_ELEMENT = re.compile(r"(?:\.v([248])\s*+)?\.[bsuf](8|16|32|64|128)\b")
_BINDINGS: dict[str, Binding] = {
    "visible": "global",
    "extern": "global",
    "common": "global",
    "weak": "weak",
}
_SPACES: dict[str, Space] = {"global": "global", "const": "constant", "shared": "shared"}


class Ptx(symbols.HasSymbols):
    """A PTX module. Instructions are left as text."""

    def __init__(self, data: bytes) -> None:
        source = text.decode(data)
        self.text = text.COMMENT_OR_STRING.sub(_without_comment, source)
        """The module without its comments."""
        version, target = _VERSION.match(self.text), _TARGET.search(self.text)
        if not version or not target:
            raise FormatError("not PTX: it does not start with .version and .target")
        self.version: str = version[1]
        self.target: str = target[1]
        release = _RELEASE.search(source)
        self.toolkit: str | None = release[1] if release else None
        self.symbols = self._read_symbols()

    def _read_symbols(self) -> list[Symbol]:
        found: dict[str, Symbol] = {}
        for head, has_block in _statements(self.text):
            for symbol in _declared(head, has_block):
                earlier = found.get(symbol.name)
                if earlier and head.lstrip().startswith(".alias"):
                    found[symbol.name] = earlier._replace(defined=True)
                elif symbol.defined or not earlier:
                    found[symbol.name] = symbol
        return [symbol for symbol in found.values() if not symbols.is_bookkeeping(symbol.name)]


def read(data: bytes) -> Ptx:
    return Ptx(data)


def _without_comment(match: re.Match[str]) -> str:
    if match[0].startswith('"'):
        return match[0]
    return "" if match[0].startswith("//") else "\n" * match[0].count("\n") or " "


def _statements(module: str) -> Iterator[tuple[str, bool]]:
    """Each module-level statement without its strings, and whether a block ends it."""
    head: list[str] = []
    start = depth = 0
    for token in _STRUCTURE.finditer(module):
        mark = token[0]
        if depth == 0:
            head.append(module[start : token.start()])
            start = token.end()
        if mark == "{":
            depth += 1
        elif mark == "}":
            depth -= 1
            if depth < 0:
                raise FormatError("damaged PTX: a closing brace has no opening one")
            if depth == 0:
                yield " ".join(head), True
                head, start = [], token.end()
        # A pragma may stand between a kernel's parameters and its body.
        elif mark == ";" and depth == 0 and not _ends_in_pragma(head):
            yield " ".join(head), False
            head = []
    if depth or _DECLARES.search(" ".join([*head, module[start:]])):
        raise FormatError("cut short or damaged: the PTX ends inside a declaration")


def _ends_in_pragma(head: list[str]) -> bool:
    return len(head) > 1 and head[-2].rstrip().endswith(".pragma")


def _declared(head: str, has_block: bool) -> Iterator[Symbol]:
    head = _ATTRIBUTE.sub(" ", head)
    directive = _DECLARES.search(head)
    if not directive:
        return
    stated = _LINKAGE.search(head, 0, directive.start())
    linkage = stated[1] if stated else ""
    binding = _BINDINGS.get(linkage, "local")
    rest = head[directive.end() :]
    if space := _SPACES.get(directive[1]):
        element = _ELEMENT.search(rest)
        width = int(element[1] or 1) * int(element[2]) // 8 if element else 0
        for declarator in rest.split(","):
            if variable := _VARIABLE.search(declarator.partition("=")[0]):
                lengths = [int(n or 0) for n in re.findall(r"\[\s*(\d*)", variable[2])]
                size = width * math.prod(lengths)
                yield Symbol(variable[1], "variable", binding, linkage != "extern", size, space)
    elif function := _FUNCTION.match(rest):
        is_kernel = directive[1] == "entry"
        defined = has_block or directive[1] == "alias"
        yield Symbol(function[1], "kernel" if is_kernel else "function", binding, defined)
