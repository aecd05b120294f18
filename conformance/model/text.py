"""Keep names and logs plain text, wherever they are shown."""

import re

# Control characters but tab and newline, direction overrides, lone surrogates, non-characters.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_TRUTH = dict.fromkeys(("true", "1", "yes", "on"), True)
_TRUTH |= dict.fromkeys(("false", "0", "no", "off"), False)
_SPEAKS_OF_AN_ERROR = re.compile("error|fatal", re.IGNORECASE)


def printable(text: str) -> str:
    """Safe for a terminal and valid in XML: what could not be shown is spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str, length: int = 200) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= length else f"{line[: length - 3]}..."


def code_span(text: str, length: int = 200) -> str:
    """Markdown that shows `text` as it is, in a paragraph or a list item."""
    line = one_line(text, length)
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    padding = " " if "`" in line else ""
    return f"{fence}{padding}{line}{padding}{fence}" if line else ""


def bold(sentence: str) -> str:
    """Markdown that shows it as it is, though it may name a user's case or file."""
    return "**" + re.sub(r"[\\`*_\[\]<>&|~@#$]", r"\\\g<0>", one_line(sentence, 2000)) + "**"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def truth(word: object) -> bool | None:
    """What a word such as `true`, `0` or `Off` means, or None if it is no such word."""
    return _TRUTH.get(str(word).strip().lower())


def first_error(log: str) -> str:
    """The first line of a tool's log that speaks of an error, or else its first line."""
    lines = log.strip().splitlines() or [""]
    return next(filter(_SPEAKS_OF_AN_ERROR.search, lines), lines[0])
