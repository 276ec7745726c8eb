"""Chooses how many points of a launch each thread takes at once, from how the body reads memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial, reduce
from itertools import accumulate, compress
from math import inf, prod

from wyn.kernels.counting import as_counting
from wyn.kernels.frame import WORKGROUP_WORDS
from wyn.kernels.loops import is_harmless
from wyn.kernels.tuning import Tuning
from wyn.kernels.unrolling import makes_arrays
from wyn.kernels.views import QUAD
from wyn.mir.analysis.cost import statement_size, unrolled_size
from wyn.mir.nodes import Block, Index, Loop, Par, Prim
from wyn.mir.queries import has_loops
from wyn.mir.sizes import dependents
from wyn.mir.values import ONE, ZERO, Atom, Const, Shape, Var, i32, static_size
from wyn.schedule.contractions import Contraction, find_contraction
from wyn.schedule.forecast import Forecast
from wyn.schedule.launch import Launch, Worker
from wyn.schedule.shapes import runs_in_step, shared_shapes, sharing_axes
from wyn.schedule.windows import Window, find_windows

_LIGHT, _MODERATE = 24, 400  # operations in a body
_PATCH_TILES = ((8, 4), (4, 4), (2, 2))
_ENOUGH_THREADS = 60_000  # a little under what the schedule aims for, since chunks are rounded
_GROUP_WIDTHS = (32, 64, 128)  # below the widest
_FEWEST_STAGED = 8  # rows, columns or terms
_SMALL_STENCIL = 64
_UNROLLED_WINDOW = 300  # a body this small loses its loops, and neighbours then share their loads


class Layout(Enum):
    RUNS = auto()  # runs of consecutive points, across the ends of rows
    BLOCKS = auto()  # rectangular blocks; those at the far edges overlap their neighbours
    ROWS = auto()  # blocks, with a workgroup's all in one row, so that it reads that row as one
    PATCHES = auto()  # a workgroup takes a rectangle, and stages what its points load


@dataclass(frozen=True, slots=True)
class Patch:
    """Each pair is for rows and for columns, which may each span several `axes` of the launch."""

    axes: tuple[tuple[int, ...], tuple[int, ...]]
    grid: tuple[int, int]  # threads
    tile: tuple[int, int]  # points for each of them
    contraction: Contraction | None = None
    depth: int = 0  # indices of the contraction that are staged at once
    windows: Sequence[Window] = ()

    @property
    def extents(self) -> tuple[int, int]:
        return self.grid[0] * self.tile[0], self.grid[1] * self.tile[1]

    def other_axes(self, rank: int) -> list[int]:
        return [axis for axis in range(rank) if axis not in (*self.axes[0], *self.axes[1])]

    def shape_of(self, window: Window) -> list[int]:
        return [self.extents[r.axis in self.axes[1]] + r.high - r.low for r in window.reaches]


@dataclass(frozen=True, slots=True)
class Tiling:
    """`tile` has a length for each axis, or one for a run. The axes must be at least `least`.

    Blocks with no `least` suit any sizes, at some cost: each point is clamped by itself.
    """

    layout: Layout
    tile: tuple[int, ...]
    threads: int
    least: tuple[int, ...] = ()
    aligned: bool = False  # only for rows whose lengths are multiples of four
    is_light: bool = False
    patch: Patch | None = None


def tilings(
    launch: Launch, tuning: Tuning, forecast: Forecast, *, may_be_ragged: bool
) -> list[Tiling]:
    """The tilings to try, best first. The last suits any sizes.

    Rows `may_be_ragged` unless their lengths are all constants.
    """
    body = launch.body
    if launch.worker is Worker.GROUP:
        return [Tiling(Layout.RUNS, (1,), _group_width(launch, tuning, forecast))]
    if not launch.space:
        return [Tiling(Layout.RUNS, (1,), 1)]
    is_looping = has_loops(body)
    threads = tuning.threads if not is_looping else min(tuning.threads, 64)
    plain = Tiling(Layout.RUNS, (1,), threads, is_light=not is_looping)
    points = static_size(launch.space)
    if makes_arrays(body) or any(write.value.shape for write in launch.writes):
        return [plain]
    if launch.is_minor or (points is not None and points <= 64):
        return [plain]
    if tuning.stages and (patch := _patch(launch, forecast)):
        staged = Tiling(Layout.PATCHES, patch.tile, prod(patch.grid), patch=patch)
        lasts = [axes[-1] for axes in patch.axes]
        if all(forecast.value(launch.space[axis]) is not None for axis in lasts):
            return [staged]
        least = [_FEWEST_STAGED if axis in lasts else 1 for axis in range(len(launch.space))]
        return [replace(staged, least=tuple(least)), plain]
    size = unrolled_size(body)
    if is_looping and _only_diverges(launch):
        return _divergent(launch, tuning.divergent_tile, threads)
    blocks = _blocks(launch, tuning, threads) if is_looping else None
    if blocks is None:
        if is_looping and size > _UNROLLED_WINDOW:
            return [plain]
        length = tuning.streaming_tile if size <= _LIGHT else QUAD if size <= _MODERATE else 1
        if not all(write.is_plain for write in launch.writes):
            length = min(length, QUAD)
        elif length > 1 and (strips := _strips(launch, tuning, may_be_ragged)):
            return [*strips, plain]
        return [Tiling(Layout.RUNS, (length,), threads, is_light=True)]
    if not may_be_ragged:
        return [blocks, plain]
    # Without vector loads a large tile is mostly loads, which take a driver long to compile.
    halved = tuple(length // 2 if length > 8 else length for length in blocks.tile)
    return [replace(blocks, aligned=True), replace(blocks, tile=halved, least=halved), plain]


def _patch(launch: Launch, forecast: Forecast) -> Patch | None:
    """A patch suits any sizes, but wastes most of its threads on small ones."""

    def has(count: int, sizes: Sequence[Atom]) -> bool | None:
        total = reduce(partial(forecast.prim, "mul"), sizes)
        return forecast.predict(forecast.prim("le", i32(count), total))

    if not all(write.is_plain and write.offset is None for write in launch.writes):
        return None
    if contraction := find_contraction(launch):
        rows, columns = ([launch.space[a] for a in side.axes] for side in contraction.sides)
        sizes = [par.size for par in contraction.pars]
        is_brief = (static_size(tuple(sizes)) or inf) <= _FEWEST_STAGED
        if is_brief or has(_FEWEST_STAGED, rows) is False or has(_FEWEST_STAGED, columns) is False:
            return None
        # A large tile loads less, but only a launch of many points still has threads enough.
        fills = [has(prod(tile) * _ENOUGH_THREADS, launch.space) for tile in _PATCH_TILES]
        tile = next(compress(_PATCH_TILES, fills), _PATCH_TILES[1] if None in fills else (1, 1))
        lengths = [
            next(n for n in (most, most // 2, 1) if n <= 1 or has(8 * n + 1, side) is not False)
            for most, side in zip(tile, (rows, columns), strict=True)
        ]
        return _contracting(launch, contraction, lengths)
    axis, windows = find_windows(launch)
    patch = Patch(((axis,), (len(launch.space) - 1,)), (4, 64), (4, 1))
    words = accumulate(w.array.scalar.words * _padded(*patch.shape_of(w)) for w in windows)
    fitting = [w for w, total in zip(windows, words, strict=True) if total <= WORKGROUP_WORDS]
    is_light = unrolled_size(launch.body) <= _MODERATE
    if (
        fitting
        and is_light
        and all(
            has(3 * n // 4, [launch.space[a]]) is not False
            for (a,), n in zip(patch.axes, patch.extents, strict=True)
        )
    ):
        return replace(patch, windows=fitting)
    return None


def _padded(rows: int, columns: int) -> int:
    return rows * (columns | 1) + QUAD


def _contracting(launch: Launch, contraction: Contraction, tile: list[int]) -> Patch | None:
    """As large a patch as keeps the code short, and as deep as workgroup memory allows."""
    others = [s for s in launch.body.statements if s is not contraction.statement]
    if has_loops(Block((), others, ())):
        return None
    steps = sum(map(statement_size, contraction.steps)) + len(contraction.statement.results)
    each = steps + sum(map(statement_size, others)) / 4
    while prod(tile) > 1 and prod(tile) * each > _MODERATE:
        tile[tile.index(max(tile))] //= 2
    left, right = contraction.sides
    patch = Patch((left.axes, right.axes), (16, 16), (tile[0], tile[1]), contraction)
    words = sum(
        value.scalar.words * (extent + QUAD)
        for side, extent in zip(contraction.sides, patch.extents, strict=True)
        for value in side.values
    )
    depth = next((depth for depth in (16, 8, 4) if depth * words <= WORKGROUP_WORDS), None)
    return replace(patch, depth=depth) if depth else None


def _divergent(launch: Launch, length: int, threads: int) -> list[Tiling]:
    """In a grid, a workgroup takes a patch, whose points tend to need about as many steps."""
    rank = len(launch.space)
    if length == 1 or rank == 1 or not all(write.is_plain for write in launch.writes):
        return [Tiling(Layout.RUNS, (length,), threads, is_light=True)]
    tile = (*[1] * (rank - 2), length, 1)
    patches = Tiling(Layout.BLOCKS, tile, threads, tile, is_light=True)
    return [patches, Tiling(Layout.RUNS, (1,), threads, is_light=True)]


def _strips(launch: Launch, tuning: Tuning, may_be_ragged: bool) -> list[Tiling]:
    """Runs within a row, for a body that needs its indices: the row's are then found once a run."""
    last, body, indices = launch.space[-1], launch.body, launch.indices
    axis, windows = find_windows(launch) if len(indices) > 1 else (0, [])
    # Without loads to share, more copies of a heavy body would only be more code.
    is_heavy = not windows and unrolled_size(body) > _LIGHT
    length = QUAD if is_heavy else min(tuning.streaming_tile, 2 * QUAD)
    if len(indices) == 1 or (isinstance(last, Const) and last.value < length):
        return []
    used = [
        atom
        for statement in body.walk()
        if not (isinstance(statement.op, Index) and statement.op.indices == indices)
        for atom in statement.op.operands()
    ]
    if set(indices).isdisjoint([*used, *(write.value for write in launch.writes)]):
        return []
    tile = (*[1] * (len(indices) - 1), length)
    strips = Tiling(Layout.BLOCKS, tile, tuning.threads, tile, is_light=True)
    # With vector loads, the rows of a stencil's tile share most of what they read.
    if not (windows or is_heavy) and _has_column_loads(launch):
        axis = len(indices) - 2
    elif not windows:
        return [replace(strips, aligned=True), strips] if may_be_ragged else [strips]
    rows = 4 if unrolled_size(body) <= _SMALL_STENCIL else 2
    tall = (*tile[:axis], rows, *tile[axis + 1 :])
    best = replace(strips, tile=tall, least=tall, aligned=may_be_ragged)
    return [best, strips] if best != strips else [strips]


def _has_column_loads(launch: Launch) -> bool:
    """Whether the body loads something that is the same for every row, as an outer product does."""
    statements = launch.body.statements
    by_row, by_column = (dependents(statements, {index}) for index in launch.indices[-2:])
    loads = (s.results[0] for s in statements if isinstance(s.op, Index))
    return any(load in by_column and load not in by_row for load in loads)


def _group_width(launch: Launch, tuning: Tuning, forecast: Forecast) -> int:
    """No wider than its operators, whose other threads would only wait at the barriers."""
    loops = [s.op for s in launch.body.statements if isinstance(s.op, Loop)]
    if tuning.threads <= _GROUP_WIDTHS[0]:
        return tuning.threads
    if any(map(as_counting, loops)):
        return 128  # the masks of any more would leave no room for what the loop stores

    def is_within(most: int, shape: Shape) -> bool:
        sizes = list(map(forecast.roughly, shape))
        left: Atom = i32(most)
        for size in filter(None, sizes):
            left = forecast.prim("div", left, forecast.prim("max", size, ONE))
        return None not in sizes and bool(forecast.predict(forecast.prim("lt", ZERO, left)))

    shapes = list(dict.fromkeys(shared_shapes(launch.body)))
    fitting = (w for w in _GROUP_WIDTHS if all(is_within(w, shape) for shape in shapes))
    is_unsure = loops and launch.space and None in map(static_size, shapes)
    return min(next(fitting, tuning.threads), 64 if is_unsure else tuning.threads)


def _only_diverges(launch: Launch) -> bool:
    loops = [s.op for s in launch.body.walk() if isinstance(s.op, Par | Loop)]
    top = [statement.op for statement in launch.body.statements]
    return all(
        isinstance(op, Loop) and op.count is None and is_harmless(op) and op in top for op in loops
    )


def _blocks(launch: Launch, tuning: Tuning, threads: int) -> Tiling | None:
    """Register tiles along the axes whose points read the same memory in their inner loops."""
    body, rank = launch.body, len(launch.space)
    if not all(write.is_plain and write.offset is None for write in launch.writes):
        return None
    axes = [
        axis
        for axis in sharing_axes(body.statements, launch.indices)
        if runs_in_step(body, {launch.indices[axis]})
    ][-2:]
    inner = sum(1 for s in body.walk() if not isinstance(s.op, Index))
    if not axes or inner > _MODERATE // 2:
        return None
    lengths = list(tuning.square_tile) if len(axes) == 2 else [tuning.line_tile]
    if len(axes) == 2:
        weight = _unshared_work(body, [launch.indices[axis] for axis in axes])
        for limit in (8, 16, 32, 64):
            if weight > limit:
                lengths[lengths.index(max(lengths))] //= 2
    tile = [1] * rank
    for axis, length in zip(axes, lengths, strict=True):
        size = launch.space[axis]
        while isinstance(size, Const) and length > max(size.value, 1):
            length //= 2
        tile[axis] = length
    is_one_vector = tuning.threads < 32 and len(axes) == 2 and axes[1] == rank - 1
    return Tiling(
        Layout.ROWS if is_one_vector else Layout.BLOCKS, tuple(tile), threads, tuple(tile)
    )


def _unshared_work(body: Block, indices: list[Var]) -> float:
    """The code that each point of a tile adds: in the innermost loops or, if more, after them."""
    statements = list(body.walk())
    varying = [dependents(statements, {index}) for index in indices]
    loops = [s.op.body for s in statements if isinstance(s.op, Par | Loop)]
    steps = [s for loop in loops if not has_loops(loop) for s in loop.statements]
    looped = {inner for loop in loops for inner in loop.walk()}
    rest = [
        s
        for s in statements
        if isinstance(s.op, Prim)
        and s not in looped
        and any(atom.scalar.is_float for atom in (*s.op.args, *s.results))
    ]
    return max(
        sum(statement_size(s) for s in part if not any(v.isdisjoint(s.free) for v in varying))
        for part in (steps, rest)
    )
