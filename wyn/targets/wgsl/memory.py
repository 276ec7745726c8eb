"""The WGSL that declares, loads and stores each kind of memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from wyn.base.scalars import F32, I32, U32, Scalar
from wyn.targets.wgsl import scalars
from wyn.targets.wgsl.support import Support

COMPONENTS = "xyzw"
_ATOMIC_FUNCTIONS = {
    name: f"atomic{name.title()}" for name in ("add", "and", "or", "xor", "min", "max")
}


@dataclass(frozen=True, slots=True)
class Array:
    """A WGSL array of scalars as registers hold them."""

    support: Support
    name: str
    scalar: Scalar

    def load(self, address: str) -> str:
        return f"{self.name}[{address}]"

    def store(self, address: str, value: str) -> list[str]:
        return [f"{self.name}[{address}] = {value};"]

    def load_quad(self, quarter: str) -> str:
        loads = ", ".join(self.load(f"{quarter} * 4i + {k}i") for k in range(4))
        return f"vec4<{scalars.type_name(self.support, self.scalar)}>({loads})"

    def component(self, quad: str, position: int) -> str:
        return f"{quad}.{COMPONENTS[position]}"

    def store_quad(self, quarter: str, values: Sequence[str]) -> list[str]:
        return [s for k, v in enumerate(values) for s in self.store(f"{quarter} * 4i + {k}i", v)]


class ScalarBuffer(Array):
    __slots__ = ()

    def load(self, address: str) -> str:
        return scalars.from_storage(self.support, self.scalar, self._element(address))

    def store(self, address: str, value: str) -> list[str]:
        return [f"{self._element(address)} = {self._stored(value)};"]

    def _stored(self, value: str) -> str:
        return scalars.to_storage(self.support, self.scalar, value)

    def _element(self, address: str) -> str:
        return f"{self.name}[{address}]"


class VectorBuffer(ScalarBuffer):
    """Bound as an array of `vec4`."""

    __slots__ = ()

    def _element(self, address: str) -> str:
        return f"{self.name}[({address}) >> 2u][({address}) & 3i]"

    def load_quad(self, quarter: str) -> str:
        return f"{self.name}[{quarter}]"

    def component(self, quad: str, position: int) -> str:
        return scalars.from_storage(self.support, self.scalar, f"{quad}.{COMPONENTS[position]}")

    def store_quad(self, quarter: str, values: Sequence[str]) -> list[str]:
        quad = f"vec4({', '.join(map(self._stored, values))})"
        return [f"{self.name}[{quarter}] = {self._packed(quad)};"]

    def _packed(self, quad: str) -> str:
        return quad


class PairedBuffer(VectorBuffer):
    """Bound as an array of `vec2<u64>`. A software adapter pays for each component moved."""

    __slots__ = ()

    def _element(self, address: str) -> str:
        return f"{self.load_quad(f'({address}) >> 2u')}[({address}) & 3i]"

    def store(self, address: str, value: str) -> list[str]:
        quad, stored = f"{self.name}[({address}) >> 2u]", self._stored(value)
        replace = self.support.use("wyn_with_word")
        return [f"{quad} = {replace}({quad}, ({address}) & 3i, bitcast<u32>({stored}));"]

    def load_quad(self, quarter: str) -> str:
        element = scalars.storage_type(self.support, self.scalar)
        return (
            f"bitcast<vec4<{element}>>({self.support.use('wyn_unpaired')}({self.name}[{quarter}]))"
        )

    def _packed(self, quad: str) -> str:
        return f"{self.support.use('wyn_paired')}(bitcast<vec4<u32>>({quad}))"


class AtomicFloats(Array):
    __slots__ = ()

    def load(self, address: str) -> str:
        return f"atomicLoad(&{self.name}[{address}])"

    def store(self, address: str, value: str) -> list[str]:
        return [f"atomicStore(&{self.name}[{address}], {value});"]

    def exchange(self, address: str, value: str) -> str:
        return f"atomicExchange(&{self.name}[{address}], {value})"


@dataclass(frozen=True, slots=True)
class Words(Array):
    """Elements kept as `u32` words from `base` on, which is how atomics and packed arrays are."""

    base: str | None
    is_atomic: bool

    def _words(self, address: str) -> list[str]:
        if self.scalar.words == 2:
            address = f"({address}) * 2i"
        if self.base is not None:
            address = f"{self.base} + {address if address.isidentifier() else f'({address})'}"
        return [f"{self.name}[{address}{' + 1i' * k}]" for k in range(self.scalar.words)]

    def load(self, address: str) -> str:
        words = [f"atomicLoad(&{w})" if self.is_atomic else w for w in self._words(address)]
        return scalars.from_words(self.support, self.scalar, words)

    def load_quad(self, quarter: str) -> str:
        if self.is_atomic or self.scalar not in (F32, I32, U32):
            return Array.load_quad(self, quarter)
        first = f"{quarter} * 4i" if self.base is None else f"{self.base} + {quarter} * 4i"
        words = ", ".join(f"{self.name}[{first}{f' + {k}i' if k else ''}]" for k in range(4))
        return f"bitcast<vec4<{self.scalar}>>(vec4({words}))"

    def store(self, address: str, value: str) -> list[str]:
        pairs = zip(self._words(address), self._encode(value), strict=True)
        return [f"atomicStore(&{w}, {v});" if self.is_atomic else f"{w} = {v};" for w, v in pairs]

    def _encode(self, value: str) -> list[str]:
        return scalars.to_words(self.support, self.scalar, value)

    def update(self, prim: str, address: str, value: str) -> str:
        return f"{_ATOMIC_FUNCTIONS[prim]}(&{self._words(address)[0]}, {self._encode(value)[0]});"

    def exchange(self, address: str, value: str) -> str:
        old = f"atomicExchange(&{self._words(address)[0]}, {self._encode(value)[0]})"
        return scalars.from_words(self.support, self.scalar, [old])

    def compare_exchange(self, address: str, expected: str, value: str) -> str:
        """`expected` is the word as it was loaded, since a float may not survive a round trip."""
        word, new = self._words(address)[0], self._encode(value)[0]
        return f"atomicCompareExchangeWeak(&{word}, {expected}, {new}).exchanged"

    def load_word(self, address: str) -> str:
        return f"atomicLoad(&{self._words(address)[0]})"
