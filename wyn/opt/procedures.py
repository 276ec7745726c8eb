"""Fits each procedure to its calls, in a few variants that the calls share.

A variant takes views without a copy, has constants in place of some parameters, and leaves out the
results that its callers do not use.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import compress

from wyn.base.scalars import I32
from wyn.mir.analysis.provenance import Provenance, Reading
from wyn.mir.builder import Builder, as_array
from wyn.mir.dead_code import remove_dead_code, wanted_results
from wyn.mir.nodes import Call, Function, Reshape, Statement
from wyn.mir.queries import calls_procedure, is_small
from wyn.mir.rewriter import Rewriter
from wyn.mir.sizes import fresh_size
from wyn.mir.values import Atom, Const, Var
from wyn.opt.views import Strided, backing, strided

_MOST_WITH_CONSTANTS = 2  # variants of one procedure
_MOST_VARIANTS = 4  # beyond which every array goes in as a view, and every result comes out


class _Passing(Enum):
    AS_IT_IS = auto()
    VIEW = auto()  # its backing's length, that array flattened, an offset and the strides
    RANGE = auto()  # an offset and the strides


@dataclass(frozen=True, slots=True)
class _Fit:
    args: tuple[_Passing | Const, ...]
    results: tuple[bool, ...]  # which are used


@dataclass(frozen=True, slots=True)
class _Variant:
    function: Function
    needed: Sequence[bool]  # which of the values that its fit passes it takes


class Procedures:
    """The variants of one entry's procedures. `finish` optimizes each."""

    def __init__(self, finish: Callable[[Function], Function]) -> None:
        self._finish = finish
        self._provenance: Provenance | None = None
        self._variants: defaultdict[Function, dict[_Fit, _Variant]] = defaultdict(dict)

    def fit_calls(self, function: Function) -> Function:
        return _Caller(function, self).function(function)

    def takes_view(self, function: Function, param: Var) -> bool:
        """Not if it overwrites the array, or reads it so often that a dense copy repays itself."""
        self._provenance = self._provenance or Provenance(function)
        summary = self._provenance.summary(function)
        is_dense = summary.reads(param, Reading.OVERWRITES) or summary.reads(param, Reading.OFTEN)
        return bool(param.shape) and not (is_dense or is_small(param))

    def nearest(self, function: Function, fit: _Fit) -> _Fit:
        """`fit`, or a more general one if the procedure has variants enough."""
        known = self._variants[function]
        if fit not in known and len(known) >= _MOST_WITH_CONSTANTS:
            args = (_Passing.AS_IT_IS if isinstance(arg, Const) else arg for arg in fit.args)
            fit = replace(fit, args=tuple(args))
        if fit not in known and len(known) >= _MOST_VARIANTS:
            views = (self.takes_view(function, param) for param in function.body.params)
            args = (_Passing.VIEW if is_view else _Passing.AS_IT_IS for is_view in views)
            fit = _Fit(tuple(args), (True,) * len(fit.results))
        return fit

    def variant(self, function: Function, fit: _Fit) -> _Variant:
        known = self._variants[function]
        if fit not in known:
            fitted = self._finish(remove_dead_code(_fitted(function, fit)))
            body = fitted.body
            used = {*body.results, *(var for s in body.statements for var in s.free)}
            used.update([size for atom in used for size in atom.shape])
            needed = [param in used for param in body.params]
            fitted.body = replace(body, params=tuple(compress(body.params, needed)))
            fitted.traits = replace(Provenance(fitted).traits(fitted), is_procedure=True)
            known[fit] = _Variant(fitted, needed)
        return known[fit]


def _fitted(function: Function, fit: _Fit) -> Function:
    copier, body = Rewriter(Builder(function.site)), function.body
    b, params, args = copier.b, list[Var](), list[Atom]()
    for old, passing in zip(body.params, fit.args, strict=True):
        shape = copier.atoms(old.shape)
        if isinstance(passing, Const):
            args.append(passing)
        elif passing is _Passing.AS_IT_IS:
            params.append(Var(old.scalar, shape, old.name, is_natural=old.is_natural))
            args.append(params[-1])
        else:
            length = fresh_size()
            flat = Var(old.scalar, (length,), old.name) if passing is _Passing.VIEW else None
            offset, *strides = (Var(I32, name=n) for n in ("offset", *["stride"] * len(shape)))
            params += [*([length, flat] if flat else []), offset, *strides]
            args.append(Strided(flat, offset, tuple(strides)).array(b, shape))
        copier.env[old] = args[-1]
    results = list(compress(copier.inline(body, args), fit.results))
    b.site = function.site
    return b.finish(function.name, params, results)


class _Caller(Rewriter):
    def __init__(self, function: Function, procedures: Procedures) -> None:
        super().__init__(Builder(function.site))
        self._procedures = procedures
        blocks = [function.body, *(b for s in function.body.walk() for b in s.op.blocks())]
        self._live: set[Atom] = {var for s in function.body.walk() for var in s.free}
        self._live.update(result for block in blocks for result in block.results)

    def statement(self, statement: Statement) -> None:
        call, b = statement.op, self.b
        if not (isinstance(call, Call) and calls_procedure(statement)):
            return super().statement(statement)
        b.site, function, args = statement.site, call.function, self.atoms(call.args)
        pairs = list(zip(function.body.params, args, strict=True))
        wanted = wanted_results(statement.results, statement.sizes, self._live)
        fit = _Fit(tuple(self._passing(function, *pair) for pair in pairs), tuple(wanted))
        fit = self._procedures.nearest(function, fit)
        passed = [atom for pair in zip(args, fit.args, strict=True) for atom in self._pass(*pair)]
        variant = self._procedures.variant(function, fit)
        values = b.call(variant.function, list(compress(passed, variant.needed)))
        given = replace(statement, results=tuple(compress(statement.results, fit.results)))
        self.bind(given.results, self.reshaped(given, values))

    def _passing(self, function: Function, param: Var, arg: Atom) -> _Passing | Const:
        if isinstance(arg, Const):
            return arg
        if not self._procedures.takes_view(function, param):
            return _Passing.AS_IT_IS
        base = backing(self.b, arg)
        if base is None:
            return _Passing.RANGE
        return _Passing.AS_IT_IS if base is _unrenamed(arg) or base is arg else _Passing.VIEW

    def _pass(self, arg: Atom, passing: _Passing | Const) -> list[Atom]:
        if isinstance(passing, Const) or passing is _Passing.AS_IT_IS:
            return [] if isinstance(passing, Const) else [arg]
        base = backing(self.b, array := as_array(arg))
        view = strided(self.b, array, base or (None if passing is _Passing.RANGE else array))
        flat = [] if view.flat is None else [*view.flat.shape, view.flat]
        return [*flat, view.offset, *view.strides]


def _unrenamed(array: Var) -> Var:
    """The array that `array` is a reshape of, or itself."""
    op = array.definition.op if array.definition else None
    return _unrenamed(op.array) if isinstance(op, Reshape) else array
