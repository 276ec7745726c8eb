"""The WGSL functions in `functions/`, and which of them a shader needs.

Every definition there is named `wyn_*`. One whose name ends in `_T` is generic: it stands for an
`_f32` and an `_f64` version, with that type in place of `T`.
"""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

from wyn.base.scalars import F16, F64, Scalar

_NAME = re.compile(r"\bwyn_\w+")
_DEFINITION = re.compile(r"^(?=(?:fn|const) (\w+))(?:fn .*?^}|const .*?;)$", re.M | re.S)
_COMMENT = re.compile(r"\s*//.*")
_TYPE_PARAMETER = re.compile(r"(?:\b|(?<=_))T\b")


@cache
def _definitions() -> dict[str, str]:
    files = sorted((Path(__file__).parent / "functions").glob("*.wgsl"))
    code = _COMMENT.sub("", "\n".join(file.read_text(encoding="utf-8") for file in files))
    code = code.replace("    ", "\t")  # as the kernels are indented
    return {match[1]: match[0] for match in _DEFINITION.finditer(code)}


@cache
def _definition(name: str) -> str:
    if name in _definitions():
        return _definitions()[name]
    stem, _, scalar = name.rpartition("_")
    return _TYPE_PARAMETER.sub(scalar, _definitions()[f"{stem}_T"])


class Support:
    """Collects what one shader module's scalar operations need."""

    def __init__(self) -> None:
        self.features: set[str] = set()
        self._fragments: set[str] = set()

    def note(self, scalar: Scalar) -> None:
        """Record that the shader holds values of this type."""
        if scalar is F16 or scalar is F64:
            self.features.add(str(scalar))

    def use(self, fragment: str) -> str:
        """Record that the shader calls the support functions named in `fragment`, and return it."""
        self._fragments.add(fragment)
        return fragment

    def directives(self) -> str:
        return "enable f16;\n" if "f16" in self.features else ""

    def text(self) -> str:
        """The definitions used, each after those that it uses."""
        included: dict[str, str] = {}

        def include(name: str) -> None:
            if name not in included:
                code = _definition(name)
                for callee in _NAME.findall(code)[1:]:
                    include(callee)
                included[name] = code

        for name in sorted(_NAME.findall(" ".join(self._fragments))):
            include(name)
        return "\n".join(f"{code}\n" for code in included.values())
