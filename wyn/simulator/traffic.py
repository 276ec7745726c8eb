"""Counts what a dispatch asks of memory, as a card with warps of 32 threads would serve it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wyn.simulator.races import Lanes

WARP = 32
_SECTOR_BYTES = 32
_BANKS = 32


@dataclass(slots=True)
class Traffic:
    """Of one dispatch. Bytes are those of storage buffers, with no cache.

    Threads of a warp that access one address at once count as one.
    """

    kernel: str
    threads: int
    bytes_loaded: int = 0
    bytes_stored: int = 0
    sector_bytes: int = 0  # in the sectors that each access of each warp touches
    bank_conflicts: int = 0  # the extra turns that accesses to workgroup memory take
    instructions: int = 0  # run by all the threads together

    def count_storage(self, words: Lanes, mask: Lanes, length: int, *, is_store: bool) -> None:
        """`words` and `mask` have a row for each warp. Each thread moves `length` words."""
        moved = 4 * length * int(np.count_nonzero(_distinct(words, mask) >= 0))
        self.bytes_stored += moved * is_store
        self.bytes_loaded += moved * (not is_store)
        sectors = _distinct(words // (_SECTOR_BYTES // 4), mask)
        self.sector_bytes += _SECTOR_BYTES * int(np.count_nonzero(sectors >= 0))

    def count_shared(self, words: Lanes, mask: Lanes) -> None:
        distinct = _distinct(words, mask)
        warps, lanes = np.nonzero(distinct >= 0)
        banks = warps * _BANKS + distinct[warps, lanes] % _BANKS
        turns = np.bincount(banks, minlength=len(words) * _BANKS).reshape(-1, _BANKS).max(1)
        self.bank_conflicts += int(np.maximum(turns - 1, 0).sum())


def _distinct(values: Lanes, mask: Lanes) -> Lanes:
    """Each row's active values once, with -1 in the other places."""
    ordered = np.sort(np.where(mask, values, -1), axis=1)
    ordered[:, 1:][ordered[:, 1:] == ordered[:, :-1]] = -1
    return ordered
