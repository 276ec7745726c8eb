"""The numbers in a table's cells, with a decimal point or a decimal comma."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wyn.base.scalars import BOOL, Scalar
from wyn.data.fitting import Place, fit_scalars
from wyn.errors import ArgumentError, Note

_TRUTHS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}
MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None"})
# A mistyped number, a bound or a mark for a lost reading must not pass for a heading.
_NEARLY_A_VALUE = re.compile(
    r"\W*\d(?!\S* \D{4}).*|[<>\u2264\u2265][^<>]*|[-?.*]+|#\S+[!?]"
    r"|n\W?[ad]\.?|nil|null|none|missing|[bl]dl|lo[dq]",
    re.IGNORECASE,
)
_NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)
_FULL_WIDTH = {code + 0xFEE0: chr(code) for code in range(ord("!"), ord("~") + 1)}
_PLAIN_FORMS = _FULL_WIDTH | {
    ord("\N{MINUS SIGN}"): "-",
    ord("\N{RIGHT SINGLE QUOTATION MARK}"): "'",
}
_GROUPING = {".": ",' ", ",": ".' "}


def _number_pattern(mark: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}(?P<gap>[{_GROUPING[mark]}])\d{{3}}((?P=gap)\d{{3}})*)"
    exponent = r"([eEdD][-+]?\d{1,4})?"  # Fortran writes a double's with D
    return re.compile(rf"[-+]?({whole}([{mark}]\d*)?|[{mark}]\d+){exponent}", re.ASCII)


_NUMBERS = {mark: _number_pattern(mark) for mark in _GROUPING}


def clean(cell: str) -> str:
    """The cell without padding, typographic signs or invisible characters."""
    if not cell.isascii():
        visible = "".join(c for c in cell if unicodedata.category(c) != "Cf")
        cell = re.sub(r"\s", " ", visible).translate(_PLAIN_FORMS)
    return cell.strip()


def is_value(cell: str) -> bool:
    """Whether the cell is data under either decimal mark, as opposed to a heading."""
    return (
        any(pattern.fullmatch(cell) for pattern in _NUMBERS.values())
        or _NOT_FINITE.fullmatch(cell) is not None
        or cell.lower() in _TRUTHS
    )


def might_be_value(cell: str) -> bool:
    return bool(cell) and (
        is_value(cell) or cell in MISSING or bool(_NEARLY_A_VALUE.fullmatch(cell))
    )


def decimal_mark(columns: Iterable[tuple[Sequence[str], Place]], usual: str | None) -> str:
    """The mark that the cells prove. `usual` is the one to assume if they prove none."""
    proofs: dict[str, str] = {}
    doubts: dict[str, str] = {}
    for cells, place in columns:
        if "." in proofs and "," not in "".join(cells):
            continue
        for position, cell in enumerate(cells):
            if "," in cell or ("." in cell and "." not in proofs):
                marks = [mark for mark, pattern in _NUMBERS.items() if pattern.fullmatch(cell)]
                found, key = (proofs, marks[0]) if len(marks) == 1 else (doubts, cell[-4:-3])
                if marks and key not in found:
                    found[key] = f"{place(position)} is `{cell}`"
    if len(proofs) == 2:
        raise ArgumentError(f"decimal marks are mixed: {proofs['.']}, but {proofs[',']}")
    if proofs:
        return next(iter(proofs))
    if doubt := next((where for mark, where in doubts.items() if mark != usual), None):
        raise ArgumentError(
            f"{doubt}, which may be a fraction or thousands: "
            "pass --decimal point or --decimal comma"
        )
    return "."


def read_column(scalar: Scalar, cells: Sequence[str], mark: str, place: Place) -> NDArray[Any]:
    if scalar is not BOOL and mark == "." and "_" not in "".join(cells):
        try:
            numbers = list(map(float if scalar.is_float else int, cells))
        except ValueError:
            pass
        else:
            if scalar.is_integer or np.isfinite(numbers).all():
                return fit_scalars(scalar, numbers, place)
    values = [_value(scalar, cell, mark, place, k) for k, cell in enumerate(cells)]
    return fit_scalars(scalar, values, place)


def _value(scalar: Scalar, cell: str, mark: str, place: Place, position: int) -> Any:
    if cell in MISSING:
        if scalar.is_float:
            return math.nan
        found = f"`{cell}`" if cell else "empty"
        raise ArgumentError(f"{place(position)} is {found}, but only a float can be missing")
    if scalar is BOOL:
        return _TRUTHS.get(cell.lower(), cell)
    if _NOT_FINITE.fullmatch(cell):
        return float(cell)
    if not _NUMBERS[mark].fullmatch(cell):
        remedy = (
            "--missing TEXT reads such a cell as NaN; --header LINE, --footer ROWS and "
            "--separator CHAR say where the values are"
        )
        message = f"{place(position)} is `{cell[:40]}`, which is not a plain number"
        raise ArgumentError(message, notes=[Note(remedy, kind="help")])
    digits = cell.translate(dict.fromkeys(map(ord, _GROUPING[mark]))).replace(",", ".")
    digits = digits.lower().replace("d", "e")
    if math.isinf(float(digits)):
        raise ArgumentError(f"{place(position)} is `{cell[:40]}`, which does not fit in {scalar}")
    if scalar.is_integer and (exact := Decimal(digits)) == int(exact):
        return int(exact)
    return float(digits)
