"""`%%wyn`, in a real kernel."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

MORE = [
    "%%wyn\ndef fine = 1\ndef wrong = valuse",
    "%%wyn\nfine",
    "%%wyn --backend interp\nentry predict(x: f32) f32 = values({height = x, rate = 0}, [1])[0]",
    "print(predict(7), predict.backend)",
    "wyn.compile('entry main() i32 = oops')",
    "%%wyn --fast\n1",
]


def test_the_example_notebook_runs_and_errors_show_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(Path(__file__).parents[2] / "docs" / "notebook.ipynb", 4)
    own = [cell for cell in notebook.cells if cell.cell_type == "code"]
    notebook.cells += (more := list(map(nbformat.v4.new_code_cell, MORE)))
    NotebookClient(notebook, timeout=120, allow_errors=True).execute()

    def shown(cell):
        texts = (
            "\n".join(out.get("traceback", [])) or out.get("text") or out.data["text/plain"]
            for out in cell.outputs
        )
        return "\n".join(texts)

    assert not [out for cell in own for out in cell.outputs if out.output_type == "error"]
    assert "'rate'" in shown(own[2])
    assert "(2.9" in shown(own[4]) or "(3.0" in shown(own[4])
    assert "gives an infinity" in shown(own[-1]) and "<cell 1>:" in shown(own[-1])
    typo, forgotten, _, redefined, from_python, option = map(shown, more)
    assert typo.splitlines() == [
        "<cell 4>:3:13: error: unknown name `valuse`",
        " 3 | def wrong = valuse",
        "   |             ^^^^^^",
        "  help: did you mean `values`?",
    ]
    assert "unknown name `fine`" in forgotten
    assert redefined == "7.0 interp\n"
    assert from_python.startswith("<source>:1:20: error:") and from_python.count("\n") <= 3
    assert "--fast" in option and "usage: %%wyn" in option
