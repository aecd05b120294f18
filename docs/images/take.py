"""`take.py DIR [VIEW]` photographs DIR/report.html, at an address such as `kernel=CASE:NAME`."""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

folder, *view = sys.argv[1:]
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1400, "height": 1400})
    page.goto("#".join([Path(folder, "report.html").resolve().as_uri(), *view]))
    page.wait_for_selector("#cell h3")
    page.evaluate("scrollTo(0, 0)")
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
picture.quantize(256, Image.Quantize.MEDIANCUT, kmeans=2).save(
    Path(__file__).with_name("upgrade.png"), optimize=True
)
