"""`take.py DIR` photographs the report of `conformance upgrade 12.9 13.5 --out DIR`."""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1400, "height": 1000})
    page.goto(Path(sys.argv[1], "report.html").resolve().as_uri())
    page.wait_for_selector("#cell h3")
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
picture.quantize(256, Image.Quantize.MEDIANCUT, kmeans=2).save(
    Path(__file__).with_name("upgrade.png"), optimize=True
)
