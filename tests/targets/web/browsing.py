"""Serves bundles to a browser, and carries values between it and Python."""

import itertools
import json

import numpy as np

import wyn
from wyn.base.signature import Array, Matrix, Record, Sum, Tuple, Vector
from wyn.targets.web import bundle

# Values cross as JSON, with every number as text so that none is rounded or lost.
PAGE = """<!doctype html><link rel="icon" href="data:,"><script>
const encode = (value) => JSON.stringify(value, (_, item) => {
  if (ArrayBuffer.isView(item)) return { data: [...item].map(String), shape: [item.length] };
  if (item?.shape && ArrayBuffer.isView(item.data)) {
    return { data: [...item.data].map(String), shape: item.shape };
  }
  return typeof item === "bigint" || typeof item === "number" ? String(item) : item;
});
const decode = (text) => JSON.parse(text, (_, item) => {
  if (item?.$number) return Number(item.$number);
  return item?.$bigint ? BigInt(item.$bigint) : item;
});
const failure = (promise) => promise.then(() => null, ({ name, reason, message, line, column }) =>
  ({ name, reason: reason ?? message, message, line, column }));
const hang = () => new Promise((_, reject) => setTimeout(reject, 180e3, new Error("no answer")));
const plain = async (array) => [...(array.read ? await array.read() : array)];
// The page's device has WebGPU's default limits.
const pageDevice = navigator.gpu.requestAdapter().then((adapter) => adapter.requestDevice());
const open = async (url) => {
  window.program?.destroy();
  window.module = await import(url);
  window.program = await module.load({ device: await pageDevice });
  window.entries = program.entries;
};
</script>"""


class Site:
    def __init__(self, root, url, browser):
        self.root, self.url, self.browser = root, url, browser
        self.numbers = itertools.count()
        (root / "index.html").write_text(PAGE)
        self.page = browser.new_page()
        self.page.goto(url)

    def publish(self, name, compiled):
        """Write a bundle to a new directory, and give the directory and its URL."""
        directory = self.root / str(next(self.numbers))
        directory.mkdir()
        for file, text in bundle(name, compiled).items():
            (directory / file).write_text(text, encoding="utf-8")
        return directory, f"{self.url}/{directory.name}"

    def load(self, compiled):
        """Make a program the page's `program`."""
        _, url = self.publish("program", compiled)
        self.page.evaluate("(url) => open(url)", f"{url}/program.js")

    def run(self, body, argument=None):
        script = f"(argument) => Promise.race([(async () => {{ {body} }})(), hang()])"
        return self.page.evaluate(script, argument)

    def call(self, name, signature, args):
        """Call an entry with Python values, and give its result or raise its error."""
        pairs = zip(signature.parameters, args, strict=True)
        text = json.dumps([to_json(type_, value) for (_, type_), value in pairs])
        error, result = self.run(
            """const call = entries[argument.name](...decode(argument.text));
            const error = await failure(call);
            return [error, error ? null : encode(await call)];""",
            {"name": name, "text": text},
        )
        if error:
            raise getattr(wyn, error["name"], AssertionError)(error["reason"])
        return from_json(signature.result, json.loads(result))


def to_json(type_, value, depth=0):
    match type_:
        case Array(_, element):
            return to_json(element, value, depth + 1)
        case Tuple(items):
            return [to_json(item, part, depth) for item, part in zip(items, value, strict=True)]
        case Record(fields):
            return {name: to_json(part, value[name], depth) for name, part in fields}
        case Sum() if depth:
            return [to_json(type_, row, depth - 1) for row in value]
        case Sum(constructors):
            payload = Tuple(dict(constructors)[value.tag])
            return {"tag": value.tag, "payload": to_json(payload, value.payload)}
    array = np.asarray(value)
    if isinstance(value, list) and not array.size:
        return value
    kind = "$number" if array.dtype.kind == "f" else "$bigint"
    spell = (lambda x: json.dumps(float(x))) if kind == "$number" else (lambda x: str(int(x)))
    data = [{kind: spell(x)} for x in array.flat]
    return {"data": data, "shape": array.shape} if array.ndim else data[0]


def from_json(type_, value, depth=0):
    match type_:
        case Array(_, element):
            return from_json(element, value, depth + 1)
        case Vector(_, scalar) | Matrix(_, _, scalar):
            return from_json(scalar, value, 1)
        case Tuple(items):
            return tuple(from_json(t, part, depth) for t, part in zip(items, value, strict=True))
        case Record(fields):
            return {name: from_json(part, value[name], depth) for name, part in fields}
        case Sum() if depth:
            return [from_json(type_, row, depth - 1) for row in value]
        case Sum(constructors):
            payload = Tuple(dict(constructors)[value["tag"]])
            return wyn.Variant(value["tag"], *from_json(payload, value["payload"]))
    parse = float if type_.is_float else int
    if not depth:
        return type_.dtype.type(parse(value))
    shape = list(map(int, value["shape"]))
    return np.array(list(map(parse, value["data"])), type_.dtype).reshape(shape)
