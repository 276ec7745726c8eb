"""The web page at the end of the tutorial trains its model."""

import re
from pathlib import Path

from wyn.base.source import Source
from wyn.driver import pipeline
from wyn.target import Target

TUTORIAL = Path(__file__).parents[3] / "docs" / "tutorial.md"


def saved_as(name):
    text = TUTORIAL.read_text(encoding="utf-8")
    return re.search(rf"file={re.escape(name)}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)[1]


def test_the_loss_falls(site):
    checked = pipeline.load(Source("curve.wyn", saved_as("curve.wyn")), TUTORIAL.parent)
    compiled = pipeline.compile_entries(checked, list(checked.entries), Target())
    directory, url = site.publish("curve", compiled)
    (directory / "index.html").write_text(saved_as("site/index.html"), encoding="utf-8")
    site.page.goto(f"{url}/index.html")
    status = site.page.wait_for_selector("text=Step 500", timeout=120_000).inner_text()
    assert float(status.split()[-1]) < 0.005
