"""Small functions that are cut out of an entry, each to be compiled as an entry of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from wyn.base.signature import Array, Signature, Size, Tuple, Type
from wyn.base.source import Site
from wyn.base.stack import on_deep_stack
from wyn.mir.builder import Builder
from wyn.mir.nodes import Function, Index, Statement
from wyn.mir.outline import outline
from wyn.mir.rewriter import Rewriter
from wyn.mir.values import Atom, Const, Var


@dataclass(frozen=True, slots=True, eq=False)
class Piece:
    """`inputs` are the variables whose values it takes, one for each parameter of `signature`."""

    function: Function
    signature: Signature
    inputs: tuple[Var, ...]
    sizes: tuple[Var, ...]  # which the function takes first


class Cutter(Rewriter):
    """Copies statements into a piece. `replaced` has its own way to copy some of them."""

    def __init__(self, site: Site) -> None:
        super().__init__(Builder(site))
        self.replaced: dict[Statement, Callable[[Statement], Sequence[Atom]]] = {}

    def rewrite(self, statement: Statement) -> Sequence[Atom]:
        return self.replaced.get(statement, super().rewrite)(statement)

    def read_from(self, statement: Statement, view: Var, first_row: Var) -> None:
        """Make a read of an array read `view`, which has that array's rows from `first_row` on."""

        def read(_: Statement) -> list[Atom]:
            assert isinstance(statement.op, Index)
            row, *rest = self.atoms(statement.op.indices)
            return [self.b.index(self.atom(view), self.b.sub(row, self.atom(first_row)), *rest)]

        self.replaced[statement] = read


@on_deep_stack
def cut(
    name: str, site: Site, needed: Iterable[Var], body: Callable[[Cutter], Sequence[Atom]]
) -> Piece:
    """The piece that takes `needed`, with their sizes, and gives what `body` returns."""
    cutter = Cutter(site)
    cut_out = outline(cutter, name, needed, lambda: body(cutter))
    block = cut_out.function.body
    signature = _flat_signature(block.params[len(cut_out.sizes) :], block.results)
    return Piece(cut_out.function, signature, cut_out.inputs, cut_out.sizes)


def with_sizes(variables: Sequence[Var]) -> list[Var]:
    sizes = [size for var in variables for size in var.shape if isinstance(size, Var)]
    return list(dict.fromkeys((*variables, *sizes)))


def whole(statement: Statement) -> Piece:
    """One statement, as it is."""
    return cut("whole", statement.site, statement.free, lambda cutter: cutter.rewrite(statement))


def _flat_signature(params: Sequence[Var], results: Sequence[Atom]) -> Signature:
    names: dict[Atom, str] = {}

    def size_of(size: Atom) -> Size:
        return size.value if isinstance(size, Const) else names.setdefault(size, f"?{len(names)}")

    def type_of(atom: Atom) -> Type:
        type_: Type = atom.scalar
        for size in reversed(atom.shape):
            type_ = Array(size_of(size), type_)
        return type_

    parameters = tuple((f"{var.name}_{k}", type_of(var)) for k, var in enumerate(params))
    return Signature(parameters, Tuple(tuple(map(type_of, results))))
