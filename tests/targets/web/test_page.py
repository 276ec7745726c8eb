"""The page that `--target web` writes: its arguments, its progress and its figures."""

from wyn.cli import main

SOURCE = """
-- example: main(0, []) fails
-- example: main(300, [1, 2, 4])
entry main(n: i32, ys: []f32) {grid: [][]f32, image: [][]vec3f32, line: []f32} = {
  grid = tabulate_2d(200, n, |_, j| if j == 1 then f32.nan else f32(j)),
  image = tabulate_2d(2, 3, |i, _| @[f32(i), 0.2, 2.0]),
  line = map(|y| y * ys[1], ys),
}
-- example: this is not one
"""

WATCH = """() => {
  const output = document.querySelector("output");
  const progress = document.querySelector("progress");
  window.said = [];
  new MutationObserver(() => said.push([output.textContent, progress.hidden]))
    .observe(output, { childList: true });
}"""
PIXEL = "(canvas, [x, y]) => [...canvas.getContext('2d').getImageData(x, y, 1, 1).data]"
INK = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.filter((blue, k) => k % 4 === 2 && blue > 200 && data[k - 2] < 60).length;
}"""


def test_the_example_runs_with_progress_and_its_result_is_drawn(site, tmp_path):
    (tmp_path / "p.wyn").write_text(SOURCE)
    assert main(["compile", str(tmp_path / "p.wyn"), "--target", "web", "-o", str(tmp_path)]) == 0
    page = site.browser.new_page()
    page.goto((tmp_path / "p.html").as_uri())
    assert [f.input_value() for f in page.locator("textarea").all()] == ["300", "[1.0, 2.0, 4.0]"]
    page.evaluate(WATCH)
    page.click("button")
    assert len(page.locator("output.result").inner_text()) < 1000
    said = page.evaluate("said")
    assert any(text.startswith("Compiling kernel 1 of") and not hidden for text, hidden in said)
    assert page.locator("progress").is_hidden()
    assert page.locator("figcaption").all_inner_texts() == [
        "grid: [200][300]f32, from 0 to 299, 200 NaN or infinite",
        "image: [2][3][3]f32, from 0 to 2",
        "line: [3]f32, from 2 to 8",
    ]
    grid, image, line = page.locator("canvas").all()
    darkest, not_a_number, lightest = (grid.evaluate(PIXEL, [x, 199]) for x in (0, 1, 299))
    assert sum(darkest[:3]) < 100 and sum(lightest[:3]) > 600 and not_a_number[:2] == [255, 0]
    assert image.evaluate(PIXEL, [2, 1]) == [255, 51, 255, 255]
    assert line.evaluate(INK) > 1000
    page.close()
