"""What `--target web` writes, for programs from the compiler."""

import pytest

import wyn
from wyn.target import Target

MARKUP = "</script><img src=x onerror=window.injected=1>"
SOURCE = f"""
type shape = #dot | #box(f32, [2]i32)
entry pick(xs: []f32, k: i32) f32 = xs[k] -- {MARKUP}
entry swap(ps: [](i32, bool)) [](bool, i32) = map(|(a, b)| (b, a), ps)
entry same(x: {{shapes: []shape, grid: [][]u8, items: []{{id: u64}}}})
  {{shapes: []shape, grid: [][]u8, items: []{{id: u64}}}} = x
"""


def compiled(name):
    return wyn.compile(SOURCE).pick.unit.ahead_of_time(name, Target())


@pytest.fixture
def page(site):
    page = site.browser.new_page()
    yield page
    page.close()


def submit(page, *texts):
    for field, text in zip(page.locator("textarea").all(), texts, strict=False):
        field.fill(text)
    page.click("button")
    return page.locator("output.result, output.error").inner_text()


def test_the_page_runs_an_entry_and_text_stays_text(site, page):
    name = "<i>&{{script}}"
    directory, _ = site.publish(name, compiled("pick"))
    page.goto((directory / f"{name}.html").as_uri())
    assert page.inner_text("h1") == page.title() == name
    assert submit(page) == "2"
    assert submit(page, "[0.1, 0.2]", "0") == "0.1"
    assert submit(page, "[0.1, 0.2]", "5").startswith("RunError: <source>:3:")
    assert MARKUP[:30] in submit(page, f'["{MARKUP}"]', "0")
    assert page.locator("img, i").count() == 0 and page.evaluate("window.injected") is None


def test_the_page_prints_what_it_reads(site, page):
    text = (
        '{"grid": [[1, 2], [3, 4]], "items": [{"id": 18446744073709551615}], "shapes":'
        ' [{"tag": "box", "payload": [0.5, [1, 2]]}, {"tag": "dot", "payload": []}]}'
    )
    page.goto(site.publish("same", compiled("same"))[1] + "/same.html")
    assert submit(page, text) == text


def test_an_array_of_tuples_is_plain_rows_or_typed_columns(site):
    site.load(compiled("swap"))
    rows, columns = site.run("""
        const forms = [[[5, true], [6, false]], [new Int32Array([5, 6]), [true, false]]];
        const results = await Promise.all(forms.map((ps) => entries.swap(ps)));
        return results.map((columns) => columns.map((column) => [...column]));
    """)
    assert rows == columns == [[1, 0], [5, 6]]
