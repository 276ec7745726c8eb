"""Small plans written by hand, so that the runtimes can be tested apart from the compiler."""

import base64
import json

import numpy as np

import wyn

PRELUDE = """
struct Uniforms { token: u32, two: u32, n: i32, k: i32 }
@group(0) @binding(0) var<uniform> u: Uniforms;
@group(0) @binding(1) var<storage, read_write> state: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read> xs: array<i32>;
@group(0) @binding(3) var<storage, read_write> ys: array<i32>;
@group(0) @binding(2) var<storage, read_write> own: array<i32>;

fn fail(check: u32, a: i32, b: i32) {
  if (atomicLoad(&state[0]) == 0u) {
    atomicStore(&state[0], check + 1u);
    atomicStore(&state[2], u32(a));
    atomicStore(&state[4], u32(b));
  }
}
"""
READS_AND_WRITES = ["read-only-storage", "storage"]
KERNELS = {
    "add": (READS_AND_WRITES, "ys[i] = xs[i] + u.k;"),
    "offset": (
        READS_AND_WRITES,
        "if (u.k < u.n) { ys[i] = xs[i] + xs[u.k]; } else { fail(0u, u.k, u.n); }",
    ),
    "bump": (["storage"], "own[i] += u.k;"),
    "first": (["read-only-storage"], "if (i == 0) { atomicStore(&state[8], u32(xs[0])); }"),
    "hungry": (READS_AND_WRITES, "if (u.k < xs[i]) { fail(1u, xs[i], 0); } ys[i] = u.k;"),
}
WGSL = PRELUDE + "".join(
    f"""@compute @workgroup_size(64) fn {name}(@builtin(global_invocation_id) id: vec3u) {{
      for (var i = i32(id.x); i < u.n; i += 65536) {{ {body} }}
    }}\n"""
    for name, (_, body) in KERNELS.items()
)


def place(line):
    return {"file": "hand.wyn", "line": line, "column": 3, "length": 2, "text": "  xs[k]"}


def array(element="i32", size="n"):
    return {"kind": "array", "size": size, "element": element}


def compute(to, prim, *args, type="i32"):
    return {"op": "compute", "to": to, "prim": prim, "type": type, "args": list(args)}


def alloc(to, *shape, **more):
    step = {"op": "alloc", "to": to, "type": "i32", "shape": list(shape)}
    return step | {"name": "the table", "location": place(9)} | more


def move(to, source):
    return {"op": "move", "to": to, "from": source}


def dispatch(kernel, buffers, k="k", n="n"):
    step = {"op": "dispatch", "kernel": kernel, "groups": "groups"}
    return step | {"buffers": buffers, "uniforms": [n, k]}


def copy(source, from_word, to, to_word, words):
    ends = {"from": source, "from_word": from_word, "to": to, "to_word": to_word}
    return {"op": "copy", "words": words} | ends


def repeat(count, steps, reverse=False, index="i"):
    return {"op": "repeat", "index": index, "count": count, "reverse": reverse, "steps": steps}


def entry(steps, outputs=None, result=None, parameters=None, inputs=None, scratch=False, **more):
    """By default, an entry from `xs: [n]i32` and `k: i32` to the register `ys`."""
    groups = [
        compute("groups", "add", "n", 63),
        compute("groups", "div", "groups", 64),
        compute("groups", "min", "groups", 1024),
    ]
    checks = [("run", "index {} is out of bounds for {}"), ("scratch", "needs {}")][: 1 + scratch]
    return {
        "signature": {
            "parameters": [
                {"name": name, "type": type_}
                for name, type_ in (parameters or {"xs": array(), "k": "i32"}).items()
            ],
            "result": result or array(),
        },
        "inputs": inputs or ["n", "xs", "k"],
        "steps": steps if parameters else groups + steps,
        "outputs": outputs or [{"buffer": "ys", "shape": ["n"]}],
        "kernels": {
            name: {
                "buffers": buffers,
                "uniforms": ["i32", "i32"],
                "label": f"{name} kernel",
                "location": place(1),
                "can_fault": "fail" in body,
            }
            for name, (buffers, body) in KERNELS.items()
        },
        "checks": [
            {"kind": kind, "message": message, "args": ["i32", "i32"], "location": place(7)}
            for kind, message in checks
        ],
        "state_words": 9,
        "features": [],
        "unlinked": [],
    } | more


def identity(scalar):
    """Passes an array and a scalar through the runtime."""
    return entry(
        [],
        [{"buffer": "xs", "shape": ["n"]}, {"value": "k"}],
        {"kind": "tuple", "items": [array(scalar), scalar]},
        {"xs": array(scalar), "k": scalar},
    )


def primitive(prim, scalar, arity):
    compares = prim in ("eq", "ne", "lt", "le", "in_range")
    result = "bool" if compares else scalar
    steps = [compute("r", prim, *"ab"[:arity], type=result)]
    return entry(steps, [{"value": "r"}], result, {"a": scalar, "b": scalar}, ["a", "b"])


def nested(depth):
    steps = [compute("k", "add", "k", 1)]
    for level in range(depth):
        steps = [repeat(2 if level < 3 else 1, steps, index=f"i{level}")]
    return entry(steps, [{"value": "k"}], "i32")


SCALARS = ["bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "f32", "f64"]
TABLE = base64.b64encode(np.array([5, 6, 7], np.int32).tobytes()).decode()
STEP = [alloc("next", "n"), dispatch("add", ["ys", "next"], "i"), move(["ys"], ["next"])]
FIRST = [
    dispatch("first", ["ys"]),
    {"op": "read", "to": ["head"], "words": [8], "types": ["i32"]},
    compute("go", "lt", "head", "k", type="bool"),
]
UNSHARE = {"op": "unshare", "buffer": "ys", "words": "n"}
ENTRIES = {
    "add": entry([alloc("ys", "n"), dispatch("add", ["xs", "ys"])]),
    "offset": entry([alloc("ys", "n"), dispatch("offset", ["xs", "ys"])]),
    "count": entry([move(["ys"], ["xs"]), repeat("k", STEP)]),
    "bump": entry(
        [move(["ys"], ["xs"]), UNSHARE, dispatch("bump", ["ys"])],
        [{"buffer": name, "shape": ["n"]} for name in ("ys", "xs", "ys")],
        {"kind": "tuple", "items": [array()] * 3},
    ),
    "until": entry(
        [
            move(["ys"], ["xs"]),
            *FIRST,
            {
                "op": "while",
                "condition": "go",
                "steps": [UNSHARE, dispatch("bump", ["ys"], 3), *FIRST],
            },
        ]
    ),
    "digits": entry(
        [
            move(["r"], [0]),
            repeat("k", [compute("r", "mul", "r", 10), compute("r", "add", "r", "i")], True),
        ],
        [{"value": "r"}],
        "i32",
    ),
    "table": entry(
        [
            alloc("ys", 3, data=TABLE),
            {"op": "if", "condition": "k", "then": [dispatch("bump", ["ys"], n=3)], "else": []},
        ],
        [{"buffer": "ys", "shape": [3]}],
        array(size=3),
    ),
    "shift": entry([move(["ys"], ["xs"]), UNSHARE, copy("ys", 0, "ys", 1, "k")]),
    "checked": entry(
        [
            alloc("ys", "n"),
            dispatch("offset", ["xs", "ys"]),
            compute("ok", "in_range", "k", 2, type="bool"),
            {"op": "check", "condition": "ok", "check": 0, "args": ["k", 2]},
        ]
    ),
    "square": entry([alloc("ys", "k", "k")]),
    "hungry": entry(
        [
            {"op": "capacity", "to": "room", "check": 1},
            alloc("scratch", "n", "room"),
            alloc("ys", "n"),
            dispatch("hungry", ["xs", "ys"], "room"),
        ],
        scratch=True,
    ),
    "deep": nested(120),
    "wide": entry([move(["ys"], ["xs"])], features=["f64"]),
    "external": entry([move(["ys"], ["xs"])], unlinked=[{"name": "mix", "location": place(4)}]),
    **{f"identity_{scalar}": identity(scalar) for scalar in SCALARS},
}

# Each is a primitive, its type, its arguments and its result.
ARITHMETIC = [
    ("add", "i32", (2**31 - 1, 1), -(2**31)),
    ("add", "u8", (200, 100), 44),
    ("sub", "u32", (0, 1), 2**32 - 1),
    ("mul", "u32", (123456789, 4000000007), 123456789 * 4000000007 % 2**32),
    ("mul", "i16", (300, 300), 24464),
    ("neg", "i8", (-128,), -128),
    ("abs", "i32", (-5,), 5),
    ("not", "u16", (1,), 65534),
    ("not", "bool", (True,), False),
    ("and", "u32", (2**32 - 1, 2**31), 2**31),
    ("or", "bool", (False, True), True),
    ("xor", "i32", (-1, 5), -6),
    ("min", "u32", (2**31, 1), 1),
    ("max", "i32", (-3, -2), -2),
    ("div", "i32", (-7, 2), -4),
    ("div", "i32", (-(2**31), -1), -(2**31)),
    ("div", "i32", (7, 0), 7),
    ("mod", "i32", (-7, 2), 1),
    ("mod", "i32", (7, -2), -1),
    ("quot", "i32", (-7, 2), -3),
    ("rem", "i32", (-7, 2), -1),
    ("rem", "i32", (7, 0), 0),
    ("shl", "u32", (5, 33), 10),
    ("shl", "i8", (1, -1), -128),
    ("shr", "i32", (-8, 1), -4),
    ("shr", "u32", (2**31, 31), 1),
    ("lt", "u32", (1, 2**31), True),
    ("le", "i32", (2, 2), True),
    ("eq", "bool", (True, True), True),
    ("ne", "i32", (2, 2), False),
    ("in_range", "i32", (-1, 5), False),
]
ENTRIES |= {
    f"{prim}_{scalar}": primitive(prim, scalar, len(args)) for prim, scalar, args, _ in ARITHMETIC
}
PLAN = {"format": "wyn-plan", "version": 1, "entries": ENTRIES}


def load(directory, plan=PLAN, wgsl=WGSL):
    (directory / "hand.wgsl").write_text(wgsl)
    (directory / "hand.json").write_text(json.dumps(plan))
    return wyn.load_compiled(directory / "hand.json")
