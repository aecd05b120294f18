"""Text as people have it, turned into text as the vendor's tools want it."""

import codecs
import re

from conformance.binaries.errors import FormatError

BITCODE_MAGICS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
WIDE_CURE = "if it is UTF-16 without a byte-order mark, save it as UTF-8"

# An unclosed comment or string runs to its natural end, which keeps every scan linear.
COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"?', re.DOTALL)
_PTX_START = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+\.version\s", re.DOTALL)
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16, whose mark it starts with
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",  # NVRTC and the assemblers refuse the mark
}


def clean(data: bytes) -> bytes:
    """Text without a byte-order mark or a closing NUL. UTF-16 and UTF-32 become UTF-8.

    A source's other bytes stay as they are, since its string literals hold them. In the comments
    and strings of PTX, what is not ASCII becomes `?`, because CUDA 12 assemblers refuse it.
    """
    if data.startswith(BITCODE_MAGICS):
        return data
    text = _as_saved(data)
    if is_ptx(text):
        text = text.replace("\r\n", "\n")
        if not text.isascii():
            text = COMMENT_OR_STRING.sub(lambda m: m[0].encode("ascii", "replace").decode(), text)
    return text.encode(errors="surrogateescape")


def decode(data: bytes) -> str:
    """Text with LF line ends, for reading. A byte that is not UTF-8 becomes a lone surrogate."""
    return _as_saved(data).replace("\r\n", "\n")


def is_ptx(text: str) -> bool:
    """PTX must start with its `.version` directive."""
    return _PTX_START.match(text) is not None


def _as_saved(data: bytes) -> str:
    marked = (name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark))
    encoding = next(marked, "utf-8")
    try:
        # A tool that appends a C string's terminator adds one byte, not one wide character.
        text = (data + b"\0" * (-len(data) % 4)).decode(encoding, errors="surrogateescape")
    except UnicodeDecodeError as error:
        raise FormatError(f"its byte-order mark says {encoding}, but: {error.reason}") from None
    text, terminator, rest = text.partition("\0")
    # A shell redirect ends the line after the terminator.
    if terminator and rest.strip("\0\r\n"):
        raise FormatError(f"not text: there is a NUL after {len(text):,} characters; {WIDE_CURE}")
    # NVRTC would read a file whose lines end in CR alone as one line.
    return text if "\n" in text else text.replace("\r", "\n")
