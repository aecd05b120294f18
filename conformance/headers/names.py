"""The headers that a text names."""

import re

_DIRECTIVE = r"(?:^[ \t]*#[ \t]*include(?:_next)?\b|__has_include(?:_next)?\s*\()[ \t]*"
# A macro that spells a name counts too, since a toolkit's header may include it.
_NAMED = re.compile(
    r"(?:#\s*include(?:_next)?|__has_include(?:_next)?\s*\(|#\s*define\s+\w+(?:\([^)\n]*\))?)"
    r'[ \t]*["<]([^">\n\0]+)[">]'
)
_COMPUTED = re.compile(_DIRECTIVE + r"([A-Za-z_].*)", re.MULTILINE)
_COMMENT_IN_DIRECTIVE = re.compile(r"(#[ \t]*(?:include[ \t]*)?)/\*.*?\*/")


def names_in(data: bytes) -> list[str]:
    """The headers that a text names outright: in `#include`, `__has_include` or `#define`."""
    return _NAMED.findall(as_text(data))


def computed_in(text: str) -> list[str]:
    """The operand of each `#include` that names its header through a macro."""
    return _COMPUTED.findall(text)


def as_text(data: bytes) -> str:
    """The text with continued lines joined, and no comment before a directive's operand."""
    joined = re.sub(r"\\\r?\n", "", data.decode(errors="surrogateescape"))
    return _COMMENT_IN_DIRECTIVE.sub(r"\1", joined)
