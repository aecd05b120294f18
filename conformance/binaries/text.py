"""Text as people have it, turned into text as the vendor's tools want it."""

import codecs
import re

from conformance.binaries.errors import FormatError

BITCODE_MAGICS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")

# An unclosed comment or string runs to its natural end, which keeps every scan linear.
COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"?', re.DOTALL)
_PTX_START = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+\.version\s", re.DOTALL)
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16, whose mark it starts with
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_SAMPLE_BYTES = 4096


def clean(data: bytes) -> bytes:
    """PTX, CUDA or LLVM text as UTF-8 with LF line ends, no byte-order mark and no closing NUL.

    CUDA 12 assemblers refuse other characters than ASCII even in comments, so in the comments
    and strings of PTX those become `?`. LLVM bitcode is returned as it is.
    """
    if data.startswith(BITCODE_MAGICS):
        return data
    text = decode(data)
    if not text.isascii() and is_ptx(text):
        text = COMMENT_OR_STRING.sub(lambda m: m[0].encode("ascii", "replace").decode(), text)
    return text.encode()


def decode(data: bytes) -> str:
    if encoding := _wide_encoding(data):
        # A tool that appends a C string's terminator adds one byte, not one character.
        text = (data + b"\0" * (-len(data) % 4)).decode(encoding, errors="replace")
    else:
        data = data.removeprefix(codecs.BOM_UTF8)
        try:
            text = data.decode()
        except UnicodeDecodeError:
            text = data.decode("latin-1")
    text = text.lstrip("\ufeff")
    text, terminator, rest = text.partition("\0")
    # A shell redirect ends the line after the terminator.
    if terminator and rest.strip("\0\r\n"):
        raise FormatError(f"not text: there is a NUL after {len(text):,} characters")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_ptx(text: str) -> bool:
    """PTX must start with its `.version` directive."""
    return _PTX_START.match(text) is not None


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return encoding
    # Source code is mostly ASCII, so in UTF-16 every other byte is mostly zero.
    sample = data[:_SAMPLE_BYTES].rstrip(b"\0")
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) <= len(sample) // 4 or min(even, odd) > len(sample) // 16:
        return None
    return "utf-16-le" if odd > even else "utf-16-be"
