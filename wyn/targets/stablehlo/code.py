"""The text of StableHLO operations, in MLIR's generic form. What nothing uses is not printed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypeAlias

import numpy as np

from wyn.base.scalars import BOOL, Scalar

Dims: TypeAlias = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Tensor:
    name: str
    scalar: Scalar
    dims: Dims

    @property
    def type(self) -> str:
        element = "i1" if self.scalar is BOOL else str(self.scalar).replace("u", "ui")
        return f"tensor<{''.join(f'{dim}x' for dim in self.dims)}{element}>"


@dataclass(slots=True)
class Region:
    params: Sequence[Tensor] = ()
    operations: list[_Operation] = field(default_factory=list)
    results: Sequence[Tensor] = ()


@dataclass(frozen=True, slots=True)
class _Operation:
    name: str
    operands: Sequence[Tensor]
    results: Sequence[Tensor]
    attributes: dict[str, str]
    regions: Sequence[Region]


class Code:
    """Collects the operations of one function."""

    def __init__(self) -> None:
        self._numbers = count()
        self._region = Region()

    def fresh(self, scalar: Scalar, dims: Iterable[int]) -> Tensor:
        return Tensor(f"%{next(self._numbers)}", scalar, tuple(dims))

    def like(self, tensors: Iterable[Tensor]) -> list[Tensor]:
        return [self.fresh(tensor.scalar, tensor.dims) for tensor in tensors]

    def emit(
        self,
        name: str,
        operands: Sequence[Tensor],
        results: list[Tensor],
        regions: Sequence[Region] = (),
        **attributes: str,
    ) -> list[Tensor]:
        """`name` is StableHLO's, unless it says its dialect."""
        name = name if "." in name else f"stablehlo.{name}"
        self._region.operations.append(_Operation(name, operands, results, attributes, regions))
        return results

    def one(
        self,
        name: str,
        operands: Sequence[Tensor],
        dims: Iterable[int],
        scalar: Scalar | None = None,
        **attributes: str,
    ) -> Tensor:
        """An operation with one result, by default of its last operand's scalar type."""
        result = self.fresh(scalar or operands[-1].scalar, dims)
        return self.emit(name, operands, [result], (), **attributes)[0]

    def constant(self, scalar: Scalar, values: Any, dims: Dims = ()) -> Tensor:
        """`values` is one for every element, or an array of them."""
        result = self.fresh(scalar, dims)
        text = _elements(np.asarray(values, scalar.dtype))
        return self.emit("constant", [], [result], value=f"dense<{text}> : {result.type}")[0]

    @contextmanager
    def inside(self, region: Region) -> Iterator[Region]:
        outer, self._region = self._region, region
        try:
            yield region
        finally:
            self._region = outer

    def lines(self, results: Sequence[Tensor], indent: str) -> list[str]:
        self._region.results = results
        return _lines(self._region, "func.return", indent, set())


def integers(values: Iterable[int]) -> str:
    listed = ", ".join(map(str, values))
    return f"array<i64: {listed}>" if listed else "array<i64>"


def numbers(kind: str, **fields: int | Iterable[int]) -> str:
    """The attribute that says what each dimension of a gather, scatter or product is for."""
    parts = (f"{name} = {x if isinstance(x, int) else list(x)}" for name, x in fields.items())
    return f"#stablehlo.{kind}<{', '.join(parts)}>"


def types(tensors: Iterable[Tensor]) -> str:
    return ", ".join(tensor.type for tensor in tensors)


def _names(tensors: Iterable[Tensor]) -> str:
    return ", ".join(tensor.name for tensor in tensors)


def _elements(values: Any) -> str:
    if values.ndim:
        return f"[{', '.join(map(_elements, values))}]"
    if values.dtype.kind != "f":
        return str(values.item()).lower()
    if np.isfinite(values):
        return np.format_float_scientific(float(values), trim="0")
    return f"0x{int(values.view(f'u{values.itemsize}')):X}"


def _lines(region: Region, ending: str, indent: str, used: set[Tensor]) -> list[str]:
    """It goes backward, so that `used` has all that later operations need."""
    used.update(region.results)
    lines = [f'{indent}"{ending}"({_names(region.results)}) : ({types(region.results)}) -> ()']
    for op in reversed(region.operations):
        if used.isdisjoint(op.results):
            continue
        used.update(op.operands)
        text = f'{indent}{_names(op.results)} = "{op.name}"({_names(op.operands)})'
        if op.regions:
            text += f" ({', '.join(_region_text(each, indent, used) for each in op.regions)})"
        if op.attributes:
            text += " {" + ", ".join(f"{name} = {x}" for name, x in op.attributes.items()) + "}"
        results = types(op.results) if len(op.results) == 1 else f"({types(op.results)})"
        lines.append(f"{text} : ({types(op.operands)}) -> {results}")
    return lines[::-1]


def _region_text(region: Region, indent: str, used: set[Tensor]) -> str:
    params = ", ".join(f"{tensor.name}: {tensor.type}" for tensor in region.params)
    head = [f"{indent}^bb0({params}):"] if params else []
    body = _lines(region, "stablehlo.return", indent + "  ", used)
    return "\n".join(["{", *head, *body, indent + "}"])
