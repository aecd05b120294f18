"""The frame of every page: its headline, and its data and code, all in one file."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from conformance.model.text import printable
from conformance.reporting.page.looks import Look

_ASSETS = Path(__file__).with_name("assets")
_SHARED_SCRIPTS = ("dom", "words", "parts", "address", "theme", "code", "program")


@dataclass(frozen=True)
class Shell:
    folder: str
    """The page's folder in `assets`, with body.html, its style sheet and its scripts."""
    scripts: Sequence[str]
    """They are joined in this order, and share one scope."""

    def opening(
        self, seal: Look, verdict: str, title: str, about: Sequence[str | None] = ()
    ) -> str:
        """The verdict is plain HTML, so that it shows at once and without scripts."""
        headline, stop, rest = verdict.partition(". ")
        headline += stop.strip()
        texts = {"title": title, "tab": f"{headline} {title}".replace("`", "")}
        texts["about"] = " · ".join(filter(None, about))
        return Template(_asset("shared/page.html")).substitute(
            {name: escape(printable(text)) for name, text in texts.items()},
            verdict=_prose(headline),
            rest=_prose(rest),
            tone=seal.tone,
            glyph=seal.glyph,
            style=_asset("shared/base.css") + _asset(f"{self.folder}/{self.folder}.css"),
            body=_asset(f"{self.folder}/body.html"),
        )

    def closing(self, index: Mapping[str, Any]) -> str:
        # With no "<" in it, no text can end the element or open a comment.
        data = json.dumps(index, separators=(",", ":")).replace("<", "\\u003c")
        paths = [f"shared/{name}" for name in _SHARED_SCRIPTS]
        paths += [f"{self.folder}/{name}" for name in self.scripts]
        code = "\n".join(_asset(f"{path}.js") for path in paths)
        return (
            f'<script type="application/json" id="index">{data}</script>\n'
            f'<script type="module">\n{code}</script>\n</body>\n</html>\n'
        )


def _prose(text: str) -> str:
    """What stands between backticks is a command or a name."""
    return re.sub("`([^`]+)`", r"<code>\1</code>", escape(printable(text)))


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")
