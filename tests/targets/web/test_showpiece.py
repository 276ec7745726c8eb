"""The page in testfiles/web learns its picture."""

import shutil
from pathlib import Path

import numpy as np

from wyn.driver import pipeline
from wyn.front.program import read_source
from wyn.target import Target

FOLDER = Path(__file__).parents[3] / "testfiles" / "web"
SMALL_COPY = """(id) => {
  const context = new OffscreenCanvas(16, 16).getContext("2d");
  context.drawImage(document.getElementById(id), 0, 0, 16, 16);
  return [...context.getImageData(0, 0, 16, 16).data];
}"""


def test_the_painting_comes_to_resemble_the_picture(site):
    checked = pipeline.load(read_source(FOLDER / "blobs.wyn"), FOLDER)
    compiled = pipeline.compile_entries(checked, ["start", "train", "draw"], Target())
    directory, url = site.publish("blobs", compiled)
    assert all(file.stat().st_size < 250_000 for file in directory.iterdir())
    shutil.copy(FOLDER / "index.html", directory)
    site.page.goto(f"{url}/index.html")
    site.page.wait_for_function(
        """() => {
          const { dataset, textContent } = document.getElementById("status");
          return dataset.step >= 30 || !/^(Compiling|Step)/.test(textContent);
        }""",
        timeout=900_000,  # SwiftShader takes minutes, and more beside other tests
    )
    assert site.page.inner_text("#status").startswith("Step")
    picture, painting = (site.page.evaluate(SMALL_COPY, name) for name in ("picture", "painting"))
    assert np.abs(np.subtract(picture, painting)).mean() < 12
