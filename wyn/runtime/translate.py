"""Translates an entry's steps to a Python function, so that a call never walks the plan.

Registers become local variables. No text from the plan reaches the generated source: only
integers, and names that are made up here.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from wyn.base.scalars import BOOL, Scalar
from wyn.base.signature import Signature, leaves

Step: TypeAlias = dict[str, Any]

_MAX_DEPTH = 16  # Python refuses loops nested 20 deep.
_STORAGE_CODES = {"u4": "I", "i4": "i", "f4": "f", "u8": "Q", "i8": "q", "f8": "d"}

# Primitives whose results need no wrapping, and then those that do.
_CLOSED = {
    "min": "min({0}, {1})",
    "max": "max({0}, {1})",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "eq": "{0} == {1}",
    "ne": "{0} != {1}",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "in_range": "0 <= {0} < {1}",
    "select": "{1} if {0} else {2}",
    "mod": "{0} % ({1} or 1)",
    "rem": "{0} - quot({0}, {1} or 1) * ({1} or 1)",
    "shr": "{0} >> ({1} % {bits})",
}
_WRAPPING = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "neg": "-{0}",
    "abs": "abs({0})",
    "not": "~{0}",
    "div": "{0} // ({1} or 1)",
    "quot": "quot({0}, {1} or 1)",
    "shl": "{0} << ({1} % {bits})",
    "convert": "{0}",
}


@dataclass(frozen=True, slots=True, eq=False)
class Allocation:
    """An `alloc` step. `written` says whether any step may change the buffer."""

    scalar: Scalar
    name: str
    location: dict[str, Any] | None
    data: str | None
    written: bool


@dataclass(frozen=True, slots=True)
class Read:
    """A `read` step: the byte offset in the state buffer of each value, and its type."""

    values: tuple[tuple[int, Scalar], ...]
    size: int


@dataclass(frozen=True, slots=True)
class Translation:
    """`function(run, kernels, *inputs)` gives each output: a scalar, or a block and a shape."""

    function: Callable[..., list[Any]]
    source: str


def storage_code(scalar: Scalar) -> str:
    """The `struct` code of a scalar as the device stores it."""
    return _STORAGE_CODES[scalar.storage_dtype.str[1:]]


def uniform_layout(kernel: dict[str, Any]) -> struct.Struct:
    """The layout of a kernel's uniform binding: two words, its own uniforms, and padding."""
    codes = "<II" + "".join(storage_code(Scalar(name)) for name in kernel["uniforms"])
    return struct.Struct(codes + "x" * (-struct.calcsize(codes) % 16))


def translate(entry: dict[str, Any], signature: Signature) -> Translation:
    """Raises ValueError, KeyError or the like if the plan is malformed."""
    translator = _Translator(entry, signature)
    source = translator.source()
    exec(compile(source, "<plan>", "exec"), translator.names)
    return Translation(translator.names.pop("entry"), source)


def _quot(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _walk(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        for key in ("then", "else", "steps"):
            yield from _walk(step.get(key, ()))


def _spread(seeds: Iterable[str], edges: Iterable[tuple[Any, Any]]) -> set[str]:
    """The registers that `edges` lead to from `seeds`."""
    following: dict[str, list[str]] = {}
    for start, end in edges:
        following.setdefault(start, []).append(end)
    found, work = set(), list(seeds)
    while work:
        if (register := work.pop()) not in found:
            found.add(register)
            work += following.get(register, ())
    return found


class _Translator:
    def __init__(self, entry: dict[str, Any], signature: Signature) -> None:
        self.entry = entry
        self.result_leaves = leaves(signature.result)
        self.names: dict[str, Any] = {"quot": _quot}
        self.variables: dict[str, str] = {}
        self.kernels = {name: position for position, name in enumerate(entry["kernels"])}
        self.helpers: list[list[str]] = []
        steps = list(_walk(entry["steps"]))
        moves = [
            pair
            for step in steps
            if step["op"] == "move"
            for pair in zip(step["from"], step["to"], strict=True)
        ]
        sized = len(signature.size_names())
        inputs = zip(entry["inputs"][sized:], signature.parameter_leaves(), strict=True)
        arrays = [register for register, leaf in inputs if leaf.shape]
        self.buffers = _spread(arrays + [s["to"] for s in steps if s["op"] == "alloc"], moves)
        targets = (register for step in steps for register in self._written_by(step))
        self.written = _spread(targets, [(to, source) for source, to in moves])

    def source(self) -> str:
        inputs = [self._define(register) for register in self.entry["inputs"]]
        if len(set(inputs)) != len(inputs):
            raise ValueError("an input register is repeated")
        for step in _walk(self.entry["steps"]):  # A loop may use a register above its assignment.
            targets = step.get("to", [])
            for register in targets if isinstance(targets, list) else [targets]:
                self._define(register)
        body = self._steps(self.entry["steps"], 0)
        outputs = zip(self.entry["outputs"], self.result_leaves, strict=True)
        results = [self._output(output, len(leaf.shape)) for output, leaf in outputs]
        everything = ", ".join(self.variables.values())
        lines = [
            "dispatch, allocate, drop = run.dispatch, run.allocate, run.drop",
            "interrupts = run.interrupts",
            f"[{', '.join(f'k{position}' for position in self.kernels.values())}] = kernels",
            *(f"{name} = None" for name in list(self.variables.values())[len(inputs) :]),
        ]
        for position, helper in enumerate(self.helpers):
            shared = [f"nonlocal {everything}"] if everything else []
            lines += [f"def block{position}():", *_indent([*shared, *helper])]
        lines += [*body, f"return [{', '.join(results)}]"]
        return "\n".join([f"def entry(run, kernels, {', '.join(inputs)}):", *_indent(lines)])

    def _written_by(self, step: Step) -> list[str]:
        if step["op"] == "dispatch":
            kinds = self.entry["kernels"][step["kernel"]]["buffers"]
            bound = zip(step["buffers"], kinds, strict=True)
            return [register for register, kind in bound if kind == "storage"]
        return [step["to"]] if step["op"] == "copy" else []

    def _define(self, register: str) -> str:
        return self.variables.setdefault(register, f"r{len(self.variables)}")

    def _operand(self, operand: Any) -> str:
        if isinstance(operand, int):
            return f"({operand!r})"
        if operand in self.buffers:
            raise ValueError(f"the buffer {operand!r} is used as a scalar")
        return self.variables[operand]

    def _operands(self, operands: Iterable[Any]) -> str:
        return "".join(f"{self._operand(operand)}, " for operand in operands)

    def _buffer(self, register: str) -> str:
        if register not in self.buffers:
            raise ValueError(f"{register!r} is not a buffer")
        return self._define(register)

    def _constant(self, value: object) -> str:
        name = f"c{len(self.names)}"
        self.names[name] = value
        return name

    def _check(self, number: int) -> int:
        if number not in range(len(self.entry["checks"])):
            raise ValueError(f"there is no check {number!r}")
        return int(number)

    def _output(self, output: dict[str, Any], rank: int) -> str:
        if not rank:
            return self._operand(output["value"])
        if len(output["shape"]) != rank:
            raise ValueError("an output's rank contradicts the signature")
        return f"({self._buffer(output['buffer'])}, ({self._operands(output['shape'])}))"

    def _steps(self, steps: list[Step], depth: int) -> list[str]:
        if depth < _MAX_DEPTH:
            return [line for step in steps for line in self._step(step, depth)] or ["pass"]
        lines = self._steps(steps, 0)
        self.helpers.append(lines)
        return [f"block{len(self.helpers) - 1}()"]

    def _step(self, step: Step, depth: int) -> list[str]:
        match step["op"]:
            case "compute":
                return [self._compute(step)]
            case "check":
                fail = f"run.fail({self._check(step['check'])}, ({self._operands(step['args'])}))"
                return [f"if not {self._operand(step['condition'])}: {fail}"]
            case "alloc":
                return [self._alloc(step)]
            case "move":
                return self._move(step)
            case "free":
                return [f"{name} = drop({name})" for name in map(self._buffer, step["buffers"])]
            case "unshare":
                name = self._buffer(step["buffer"])
                return [f"{name} = run.unshare({name}, {self._operand(step['words'])})"]
            case "copy":
                ends = f"{self._buffer(step['from'])}, {self._buffer(step['to'])}"
                words = self._operands([step["from_word"], step["to_word"], step["words"]])
                return [f"run.copy({ends}, {words})"]
            case "dispatch":
                return [self._dispatch(step)]
            case "read":
                return [self._read(step)]
            case "capacity":
                return [f"{self._define(step['to'])} = run.capacity({self._check(step['check'])})"]
            case "if":
                head = f"if {self._operand(step['condition'])}:"
                then, otherwise = (self._steps(step[key], depth + 1) for key in ("then", "else"))
                return [head, *_indent(then), "else:", *_indent(otherwise)]
            case "repeat":
                indices = f"range({self._operand(step['count'])})"
                indices = f"reversed({indices})" if step["reverse"] else indices
                return self._loop(f"for {self._define(step['index'])} in {indices}:", step, depth)
            case "while":
                return self._loop(f"while {self._operand(step['condition'])}:", step, depth)
        raise ValueError(f"{step['op']!r} is not a step")

    def _loop(self, head: str, step: Step, depth: int) -> list[str]:
        body = self._steps(step["steps"], depth + 1)
        return [head, *_indent(["if interrupts.pending: interrupts.deliver()", *body])]

    def _compute(self, step: Step) -> str:
        prim, scalar = step["prim"], Scalar(step["type"])
        args = [self._operand(operand) for operand in step["args"]]
        value = (_CLOSED.get(prim) or _WRAPPING[prim]).format(*args, bits=scalar.bits)
        if scalar is BOOL and prim in _WRAPPING:
            value = f"not {args[0]}" if prim == "not" else f"({value}) != 0"
        elif prim in _WRAPPING:
            mask, half = (1 << scalar.bits) - 1, 1 << scalar.bits - 1
            signed = f"(({value}) + {half} & {mask}) - {half}"
            value = signed if scalar.is_signed else f"({value}) & {mask}"
        return f"{self._define(step['to'])} = {value}"

    def _alloc(self, step: Step) -> str:
        allocation = Allocation(
            Scalar(step["type"]),
            step["name"],
            step["location"],
            step.get("data"),
            written=step["to"] in self.written,
        )
        shape, name = self._operands(step["shape"]), self._buffer(step["to"])
        return f"{name} = allocate({self._constant(allocation)}, ({shape}), {name})"

    def _move(self, step: Step) -> list[str]:
        sources, held = [], []
        for source, to in zip(step["from"], step["to"], strict=True):
            if to in self.buffers:
                held.append((self._buffer(source), self._buffer(to)))
            sources.append(self._buffer(source) if to in self.buffers else self._operand(source))
        targets = [self._define(register) for register in step["to"]]
        return [
            *(f"run.keep({source})" for source, _ in held),
            *(f"drop({target})" for _, target in held),
            f"[{', '.join(targets)}] = [{', '.join(sources)}]",
        ]

    def _dispatch(self, step: Step) -> str:
        kernel = self.entry["kernels"][step["kernel"]]
        if len(step["uniforms"]) != len(kernel["uniforms"]):
            raise ValueError(f"{step['kernel']!r} is given the wrong number of uniforms")
        # Each call has a fault record of its own, so one token serves every entry.
        pack = self._constant(uniform_layout(kernel).pack)
        uniforms = f"{pack}(1, 2, {self._operands(step['uniforms'])})"
        buffers = "".join(f"{self._buffer(register)}, " for register in step["buffers"])
        position, groups = self.kernels[step["kernel"]], self._operand(step["groups"])
        return f"if {groups}: dispatch(k{position}, {groups}, ({buffers}), {uniforms})"

    def _read(self, step: Step) -> str:
        values = tuple(
            (4 * word, Scalar(name))
            for _, word, name in zip(step["to"], step["words"], step["types"], strict=True)
        )
        size = max((offset + 4 * scalar.words for offset, scalar in values), default=0)
        if size > 4 * self.entry["state_words"] or any(offset < 0 for offset, _ in values):
            raise ValueError("a read lies outside the state buffer")
        targets = ", ".join(map(self._define, step["to"]))
        return f"[{targets}] = run.read({self._constant(Read(values, size))})"


def _indent(lines: Iterable[str]) -> list[str]:
    return [f" {line}" for line in lines]
