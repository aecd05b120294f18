"""Write the pages of docs/ that are made from data. A test fails when one is stale."""

from pathlib import Path

import faults_page
import features_page

from conformance.cases import faults
from conformance.reporting.page import faults_page as faults_html

DOCS = Path(__file__).resolve().parents[1]


def pages() -> dict[str, str]:
    made = {"features.md": features_page.lines(), "faults.md": faults_page.lines()}
    html = "".join(faults_html.render(faults.listed(), features_page.releases()))
    return {name: "\n".join(lines) + "\n" for name, lines in made.items()} | {"faults.html": html}


if __name__ == "__main__":
    for name, text in pages().items():
        (DOCS / name).write_text(text, encoding="utf-8")
