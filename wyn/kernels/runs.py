"""The stores of a counting loop, made bin by bin so that neighbouring threads store neighbours.

Threads hold a tile of steps in registers. They then pass each word through workgroup memory, to the
thread whose turn it would be if the steps were sorted by bin.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

from wyn.base.scalars import I32, Scalar
from wyn.kernels import linear, views
from wyn.kernels.code import State, scalar_of
from wyn.kernels.group_scan import Exchange
from wyn.kernels.ir import Space
from wyn.kernels.linear import Value
from wyn.kernels.views import View
from wyn.mir.values import ZERO, Const, Var, i32

if TYPE_CHECKING:
    from wyn.kernels.group import GroupCode

_ROUNDS = 16  # in a tile


class RunWriter:
    """Each step adds one to a bin of `counts`, and stores a scalar in each of `targets`."""

    def __init__(self, group: GroupCode, counts: View, targets: Sequence[View]) -> None:
        self._group, self._code, self._counts, self._targets = group, group.code, counts, targets
        (bins,) = counts.shape
        assert isinstance(bins, Const)
        self._bins, self.length = bins, _ROUNDS * group.width
        self._starts = group.exchange_area(Var(I32, (bins,), "bin_starts"), 0)
        self._tile = group.exchange_area(Var(I32, (i32(self.length),), "by_bin"), 0)
        self._own_bins, self._turns = self._held(I32, "bins"), self._held(I32, "turns")
        self._words: dict[Value, View] = {}  # the addresses and the values
        self._stores: Sequence[tuple[Value, Value]] = ()
        self._left: Value = ZERO

    @staticmethod
    def repays(group: GroupCode, targets: Sequence[View]) -> bool:
        frame = group.frame
        is_far = any(t.memory.space is Space.BUFFER and t.memory.scalar.bits == 32 for t in targets)
        return is_far and frame.tuning.stages and not frame.pauses

    def _held(self, scalar: Scalar, name: str) -> View:
        shape = (i32(_ROUNDS),)
        return self._group.frame.allocate(Var(scalar, shape, name), shape, shape, Space.PRIVATE)

    def _get(self, array: View, index: Value) -> Value:
        return views.read(self._code, views.part(self._code, array, [index]))

    def _put(self, array: View, index: Value, value: Value) -> None:
        self._group.thread.put_all([(views.part(self._code, array, [index]), value)])

    def each_round(self) -> AbstractContextManager[Value]:
        return self._code.counting(ZERO, i32(_ROUNDS), "round", is_short=True)

    def _position(self, turn: Value) -> Value:
        return self._code.add(linear.scale(turn, self._group.width), self._group.member_id)

    @contextmanager
    def _each_held(self) -> Iterator[Value]:
        code = self._code
        with self.each_round() as turn, code.when(code.less(self._position(turn), self._left)):
            yield turn

    def begin(self, left: Value) -> None:
        """Start a tile, when so many steps are `left`."""
        self._left = left
        self._group.share_out([(self._starts, self._counts)])
        self._code.barrier(is_essential=True)

    def hold(
        self, turn: Value, at: Value, seen: Value, stores: Sequence[tuple[Value, Value]]
    ) -> None:
        """Keep a step's bin, the count that it saw there, and its stores' addresses and values."""
        self._stores = stores
        self._put(self._own_bins, turn, at)
        self._put(self._turns, turn, seen)
        for word in dict.fromkeys(word for store in stores for word in store):
            self._words[word] = self._held(scalar_of(word), "held")
            self._put(self._words[word], turn, word)

    def finish(self) -> None:
        code = self._code
        self._find_turns()
        pairs = list(zip(self._targets, self._stores, strict=True))
        passed = [pair for pair in pairs if pair[0].memory.scalar.bits == 32]
        self._store([pair for pair in pairs if pair not in passed])
        for word in dict.fromkeys(word for _, store in passed for word in store):
            held = self._words[word]
            with self._each_held() as turn:
                bits = self._as(I32, self._get(held, turn))
                self._put(self._tile, self._get(self._turns, turn), bits)
            code.barrier(is_essential=True)
            with self._each_held() as turn:
                bits = self._get(self._tile, self._position(turn))
                self._put(held, turn, self._as(held.memory.scalar, bits))
            code.barrier(is_essential=True)
        self._store(passed)
        code.barrier()

    def _as(self, scalar: Scalar, word: Value) -> Value:
        return word if scalar_of(word) is scalar else self._code.prim("bitcast", word, to=scalar)

    def _find_turns(self) -> None:
        """A step's turn is after those of the tile's lower bins, and then by the count it saw."""
        code, bins = self._code, self._bins
        stripes = range(-(-bins.value // self._group.width))
        positions = [self._position(i32(stripe)) for stripe in stripes]
        own = [code.prim("min", position, i32(bins.value - 1)) for position in positions]
        starts = [self._get(self._starts, at) for at in own]
        added: list[State] = [
            [code.operand(code.sub(self._get(self._counts, at), start))]
            for at, start in zip(own, starts, strict=True)
        ]
        exchange = Exchange(self._group, lambda a, b: [code.operand(code.add(*a, *b))], added, bins)
        for position, start, (lower,) in zip(
            positions, starts, exchange.scan([ZERO])[0], strict=True
        ):
            with code.when(code.less(position, bins)):
                self._put(self._starts, position, code.sub(lower, start))
        code.barrier(is_essential=True)
        with self._each_held() as turn:
            shift = self._get(self._starts, self._get(self._own_bins, turn))
            self._put(self._turns, turn, code.add(self._get(self._turns, turn), shift))

    def _store(self, pairs: Sequence[tuple[View, tuple[Value, Value]]]) -> None:
        for target, store in pairs:
            with self._each_held() as turn:
                address, value = (self._get(self._words[word], turn) for word in store)
                views.store(self._code, target.memory, address, value)
