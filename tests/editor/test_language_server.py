"""`wync lsp`, driven as an editor drives it. In a text, `¦` marks the cursor."""

import itertools
import json
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest


class Editor:
    def __init__(self, server, folder):
        self.server, self.folder, self.numbers = server, folder, itertools.count(1)
        self.open = set()

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def receive(self, is_wanted):
        while True:
            headers = b"".join(iter(self.server.stdout.readline, b"\r\n"))
            if is_wanted(reply := json.loads(self.server.stdout.read(int(headers.split()[1])))):
                return reply

    def request(self, method, **params):
        number = next(self.numbers)
        self.send(id=number, method=method, params=params)
        reply = self.receive(lambda message: message.get("id") == number)
        return reply["error"]["message"] if "error" in reply else reply["result"]

    def type(self, text, name="main.wyn"):
        before = text.partition("¦")[0].split("\n")
        self.at = {"line": len(before) - 1, "character": len(before[-1].encode("utf-16-le")) // 2}
        self.text, self.uri = text.replace("¦", ""), (self.folder / name).as_uri()
        self.file = {"uri": self.uri, "version": next(self.numbers)}
        if self.uri in self.open:
            params = {"textDocument": self.file, "contentChanges": [{"text": self.text}]}
            self.send(method="textDocument/didChange", params=params)
        else:
            self.open.add(self.uri)
            params = {"textDocument": {**self.file, "languageId": "wyn", "text": self.text}}
            self.send(method="textDocument/didOpen", params=params)

    def ask(self, method, text, **params):
        self.type(text)
        method = f"textDocument/{method}"
        return self.request(method, textDocument=self.file, position=self.at, **params)

    def diagnostics(self, text):
        self.type(text)
        reply = self.receive(lambda message: self.file.items() <= message.get("params", {}).items())
        return reply["params"]["diagnostics"]

    def problems(self, text):
        return [(d["range"]["start"]["line"], d["message"]) for d in self.diagnostics(text)]

    def hover(self, text):
        return self.ask("hover", text)["contents"]["value"]

    def renamed(self, text, name):
        reply = self.ask("rename", text, newName=name)
        return reply if isinstance(reply, str) else applied(self.text, reply["changes"][self.uri])


def applied(text, edits):
    lines = text.splitlines(keepends=True)

    def offset(at):
        return sum(map(len, lines[: at["line"]])) + at["character"]

    for edit in sorted(edits, key=lambda edit: -offset(edit["range"]["start"])):
        start, end = (offset(edit["range"][side]) for side in ("start", "end"))
        text = text[:start] + edit["newText"] + text[end:]
    return text


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    command = [sys.executable, "-m", "wyn", "lsp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        watchdog = threading.Timer(120, server.kill)
        watchdog.start()
        editor = Editor(server, tmp_path_factory.mktemp("project"))
        editor.request("initialize", processId=None, rootUri=None, capabilities={})
        yield editor
        watchdog.cancel()
        server.kill()


def test_errors_follow_edits_through_the_declarations_that_they_reach(editor):
    user = "def g(x: i32) i32 = f(x)\n"
    assert editor.problems(f"def f(x: i32) = x\n{user}") == []
    assert [line for line, _ in editor.problems(f"def f(x: i32) = x > 0\n{user}")] == [1]
    assert [line for line, _ in editor.problems(f"\n\ndef f(x: i32) = x > 0\n{user}")] == [3]
    assert "unknown name `f`" in editor.problems(user)[0][1]
    assert editor.problems(f"module m = {{\ndef f(x) = x\n}}\nopen\nm\n{user}") == []


@pytest.mark.parametrize("broken", ["def f(x: i32) i32 = max(x,", "def f(x: ", "def f(x) = x +* $"])
def test_a_syntax_error_hides_no_other_error_and_causes_none(editor, broken):
    found = editor.problems(f"{broken}\ndef g = f(1)\ndef h: bool = 1.5\n")
    assert [line for line, _ in found] == [0, 2]


def test_a_warning_is_one(editor):
    (found,) = editor.diagnostics("def f(xs: []f32) = scan(|s, x| 0.9 * s + x, 0.0, xs)")
    assert found["severity"] == 2 and "associative" in found["message"]


def test_columns_count_as_the_editor_counts(editor):
    text = 'def f(x: f32) = assert(x > 0.0, x, "😀") + y'
    assert editor.diagnostics(text)[0]["range"]["start"]["character"] == len(text)
    assert "x: f32" in editor.hover(text[:-1] + "x¦")


def test_hover_gives_types_with_sizes_and_documentation(editor):
    text = "-- Its rows.\ndef rows<[n]>(a: [n][3]f32) = let t = transpose(a) in t\ndef b = rows(_)"
    assert "t: [3][n]f32" in editor.hover(text.replace("in t", "in ¦t"))
    found = editor.hover(text.replace("rows(_", "ro¦ws(_"))
    assert "rows<[n]>(a: [n][3]f32) [3][n]f32" in found and "Its rows." in found
    assert "dot product" in editor.hover("def f(x: []f32) = linalg.d¦ot(x, x)")
    assert "type p = {x: i32}" in editor.hover("type p = {x: i32}\ndef f(a: ¦p) = a.x")
    assert "x: i32" in editor.hover("type p = {x: i32}\ndef f(a: p) = a.¦x")
    assert "k: i32" in editor.hover("def f(k: i32) =\n  let a = max(¦k, \ndef g = 1")


def test_definitions_are_found_in_the_library_and_in_imports(editor):
    def line_at(text):
        (found,) = editor.ask("definition", text)
        path, start = Path(url2pathname(urlparse(found["uri"]).path)), found["range"]["start"]
        text = editor.text if found["uri"] == editor.uri else path.read_text(encoding="utf-8")
        return path.name, text.split("\n")[start["line"]][start["character"] :]

    (editor.folder / "shapes.wyn").write_text("\ndef area(r: f32) = r * r\n")
    assert line_at('import "shapes"\ndef a = ar¦ea(1)') == ("shapes.wyn", "area(r: f32) = r * r")
    assert line_at("def a = su¦m([1])")[1].startswith("sum<")
    assert line_at("def a = lin¦alg.dot([1], [1])")[0] == "linalg.wyn"
    for name in "ab":  # The library is checked only for the first.
        assert line_at(f"def {name}(k: random.k¦ey) = k")[1].startswith("key =")
    assert line_at("def x = 1\ndef f(y) = let x = y in ¦x")[1] == "x = y in x"
    (editor.folder / "shapes.wyn").write_text("def area(r: f32) = q\n")
    assert "shapes.wyn:1:20" in editor.problems('import "shapes"\ndef a = 1')[0][1]


def test_references_and_renaming_respect_scopes_and_record_fields(editor):
    text = "def f(x¦: i32) = let r = {x} in let {x} = r in x + r.x\ndef g(x) = x"
    found = editor.ask("references", text, context={"includeDeclaration": True})
    assert [each["range"]["start"]["character"] for each in found] == [6, 25]
    assert editor.renamed(text, "y").startswith("def f(y: i32) = let r = {x = y} in let {x} = r")
    loop = "def f<[n], A>(a: [n]A) = loop a for _ < n do a"
    assert editor.renamed(loop + "¦", "b") == "def f<[n], A>(b: [n]A) = loop b for _ < n do b"
    assert editor.renamed(loop.replace("< n", "< ¦n"), "k") == loop.replace("n]", "k]").replace(
        "< n", "< k"
    )
    assert editor.renamed(loop.replace("A>", "A¦>"), "T") == loop.replace("A", "T")
    modules = "module m = { type t = i32  def z: t = 0 }\ndef a: m.t = m.z"
    assert editor.renamed(modules.replace("m.z", "¦m.z"), "q").count("q") == 3
    assert editor.renamed(modules.replace("m.t", "m.¦t"), "q").count("q") == 3


def test_renaming_refuses_to_change_the_meaning(editor):
    assert "would change" in editor.renamed("def f(a: i32, b: i32) = let c¦ = 1 in a + c", "a")
    assert "library" in editor.renamed("def a = su¦m([1])", "total")
    assert "not a name" in editor.renamed("def a¦ = 1", "let")
    assert "first correct" in editor.renamed("def a¦ = 1\ndef b = ) a", "c")


def test_renaming_reaches_the_files_that_import(editor):
    user = editor.folder / "user.wyn"
    user.write_text('module m = import "main"\ndef b = m.shared')
    changes = editor.ask("rename", "def shared¦ = 1", newName="common")["changes"]
    assert applied(user.read_text(), changes[user.as_uri()]).endswith("m.common")
    user.unlink()


def test_completion_and_signatures_work_in_unfinished_code(editor):
    def labels(text):
        return [item["label"] for item in editor.ask("completion", text)]

    found = labels("def first = 1\ndef f(param: i32) =\n  let mine = 2\n  let b = 1 + ¦\ndef z = 1")
    assert {"mine", "param", "first", "map", "linalg", "let"} <= set(found) and "z" not in found
    assert labels("def f(p: {a: i32, b: f32}) = if true then max(1, p.¦") == ["a", "b"]
    assert "dot" in labels("def f = linalg.¦\ndef g = 1") and "map" not in labels("def f = nn.r¦")
    resolved = editor.request("completionItem/resolve", label="relu")
    assert resolved["detail"].startswith("relu") and resolved["documentation"]["value"]
    found = editor.ask("signatureHelp", "def f(xs: []i32) = reduce(|a, b| max(a, b), ¦")
    assert found["activeParameter"] == 1 and found["signatures"][0]["label"].startswith("reduce")


def test_symbols_and_formatting(editor):
    text = "type t=i32\nmodule m={def c=1}\nentry main()t=m.c"
    symbols = editor.ask("documentSymbol", text)
    assert [s["name"] for s in symbols] == ["t", "m", "main"]
    assert symbols[1]["children"][0]["name"] == "c"
    edits = editor.ask("formatting", text, options={"tabSize": 2, "insertSpaces": True})
    assert applied(text, edits).endswith("  def c = 1\n}\nentry main() t = m.c\n")


def test_a_missing_extra_gives_the_command_that_installs_it():
    script = (
        "import sys; sys.modules['pygls'] = None; from wyn.cli import main; exit(main(['lsp']))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 1 and 'pip install "wync[lsp]"' in done.stderr
