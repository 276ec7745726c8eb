"""MIR as text, for people and for goldens. Nothing reads it back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from wyn.base.scalars import I32
from wyn.mir.nodes import (
    Block,
    Call,
    Check,
    CustomVjp,
    Derived,
    Extern,
    Filter,
    Function,
    If,
    Index,
    Jvp,
    Literal,
    Loop,
    Op,
    Output,
    Par,
    Prim,
    Reshape,
    Scatter,
    Statement,
    Update,
    Vjp,
    operator_of,
)
from wyn.mir.values import Atom, Const, Var

_INDENT = "  "


def format_function(function: Function) -> str:
    """The function, followed by each one that it calls."""
    functions = _Names()
    functions.of(function, function.name)
    pending, texts = [function], []
    for current in pending:
        printer = _Printer(functions)
        texts.append("\n".join(printer.function(current)))
        pending += [callee for callee in printer.callees if callee not in pending]
    return "\n\n".join(texts) + "\n"


class _Names:
    """Distinct names, numbered in order of first use: `x`, `x.1`; `%0`, `%1` for the nameless."""

    def __init__(self) -> None:
        self._names: dict[object, str] = {}
        self._counts: Counter[str] = Counter()

    def of(self, thing: object, hint: str) -> str:
        if thing not in self._names:
            count = self._counts[hint]
            self._counts[hint] += 1
            numbered = f"{hint}.{count}" if hint else f"%{count}"
            self._names[thing] = hint if hint and not count else numbered
        return self._names[thing]


def _indented(lines: Iterable[str]) -> list[str]:
    return [_INDENT + line for line in lines]


class _Printer:
    def __init__(self, functions: _Names) -> None:
        self._functions, self._variables = functions, _Names()
        self.callees: dict[Function, None] = {}

    def function(self, function: Function) -> list[str]:
        name, body = self._functions.of(function, function.name), function.body
        keyword = "procedure" if function.traits.is_procedure else "def"
        head = f"{keyword} {name}({self._binders(body.params, body.sizes)}):"
        return [head, *self._body(body, "return")]

    def _atom(self, atom: Atom) -> str:
        if isinstance(atom, Const):
            return str(atom.value) if atom.scalar is I32 else _constant(atom)
        return self._variables.of(atom, atom.name)

    def _atoms(self, atoms: Iterable[Atom]) -> str:
        return ", ".join(map(self._atom, atoms))

    def _binders(self, variables: Sequence[Var], implicit: Sequence[Var]) -> str:
        """An implicit size is marked with `?` where it is bound."""

        def binder(var: Var) -> str:
            name = self._atom(var)
            axes = (f"[{'?' * (size in implicit)}{self._atom(size)}]" for size in var.shape)
            return f"{name}: {''.join(axes)}{var.scalar}"

        return ", ".join(map(binder, variables))

    def _body(self, block: Block, verb: str | None = "yield") -> list[str]:
        lines = [line for statement in block.statements for line in self._statement(statement)]
        if verb is not None:
            lines.append(f"{verb} {self._atoms(block.results)}".rstrip())
        return _indented(lines)

    def _lambda(self, head: str, block: Block, verb: str | None = "yield") -> list[str]:
        params = self._binders(block.params, block.sizes)
        return [f"{head} |{params}|:" if params else f"{head}:", *self._body(block, verb)]

    def _statement(self, statement: Statement) -> list[str]:
        results = self._binders(statement.results, statement.sizes)
        first, *rest = self._op(statement.op)
        return [f"{results} = {first}" if results else first, *rest]

    def _op(self, op: Op) -> list[str]:
        atom, atoms = self._atom, self._atoms
        match op:
            case Prim(name, args):
                return [f"{name}({atoms(args)})"]
            case Index(array, indices):
                return [f"{atom(array)}[{atoms(indices)}]"]
            case Update(array, indices, value):
                return [f"{atom(array)} with [{atoms(indices)}] = {atom(value)}"]
            case Reshape(array):
                return [f"reshape({atom(array)})"]
            case Literal(elements):
                return [f"[{atoms(elements)}]"]
            case Check(condition, message, args):
                return [f'check {atom(condition)} else "{message}" {atoms(args)}'.rstrip()]
            case If(condition, then, otherwise):
                return self._lambda(f"if {atom(condition)}", then) + self._lambda("else", otherwise)
            case Loop():
                return self._loop(op)
            case Par(size, body, outputs, label):
                lines = self._lambda(f"par({atom(size)}) {label}", body, verb=None)
                return lines + _indented(line for each in outputs for line in self._output(each))
            case Call(function, args):
                self.callees[function] = None
                return [f"call {self._functions.of(function, function.name)}({atoms(args)})"]
            case Extern(name, args):
                return [f"extern {name}({atoms(args)})"]
            case Jvp(body, primals, seeds) | Vjp(body, primals, seeds):
                head = f"{type(op).__name__.lower()}({atoms(primals)}; {atoms(seeds)})"
                return self._lambda(head, body)
            case Derived(values, args, forward, back):
                head = f"derived({atoms(values)}; {atoms(args)})"
                return self._lambda(head, forward) + self._lambda("back", back)
            case CustomVjp(body, back, args):
                return self._lambda(f"custom_vjp({atoms(args)})", body) + self._lambda("back", back)
        lines = [f"{type(op).__name__.lower()}({atoms(op.operands())})"]
        inside = [line for each in op.blocks() for line in self._lambda("do", each, verb=None)]
        return lines + _indented([*inside, *op.details(atoms)])

    def _loop(self, loop: Loop) -> list[str]:
        words = ["while" if loop.count is None else f"loop({self._atom(loop.count)})"]
        if loop.reverse:
            words.append("reversed")
        if loop.hints.unroll is not None:
            words.append(f"unroll({loop.hints.unroll})")
        if loop.hints.stores:
            words.append(f"stores({loop.hints.stores})")
        if loop.hints.checkpoint is not None:
            words.append(f"checkpoint({loop.hints.checkpoint})")
        return self._lambda(f"{' '.join(words)} from ({self._atoms(loop.inits)})", loop.body)

    def _output(self, output: Output) -> list[str]:
        head = f"{type(output).__name__.lower()} {self._atoms(output.values)}"
        match output:
            case Filter(_, keep):
                head += f" if {self._atom(keep)}"
            case Scatter(_, indices, destinations, _, unique):
                head += f" into {self._atoms(destinations)} at [{self._atoms(indices)}]"
                head += " unique" * unique
        if (operator := operator_of(output)) is None:
            return [head]
        head += f" from ({self._atoms(operator.neutral)}) by{' commutative' * operator.commutes}"
        return self._lambda(head, operator.body)


def _constant(constant: Const) -> str:
    if constant.scalar.is_float:
        return f"{constant.scalar.dtype.type(constant.value)!s}{constant.scalar}"
    return repr(constant)
