"""Runs the calls whose arrays are too large for the device, or are spread over a cluster."""

from __future__ import annotations

from typing import Any

import numpy as np

from wyn.base.scalars import Scalar
from wyn.base.signature import leaves
from wyn.runtime.arrays import DeviceArray
from wyn.runtime.limits import device_bytes
from wyn.runtime.unread import Unread, is_dask_array
from wyn.runtime.values import Arguments
from wyn.streaming.local import LocalWalker
from wyn.streaming.rehearsal import rehearse
from wyn.streaming.streamer import Streamer


def stream(streamer: Streamer, arguments: Arguments) -> list[Any]:
    """The result's leaves."""
    given = [np.asarray(x) if isinstance(x, DeviceArray) else x for x in arguments.leaves]
    if any(isinstance(leaf, Unread) and is_dask_array(leaf.array) for leaf in given):
        from wyn.streaming.cluster import ClusterWalker

        return ClusterWalker(streamer).run(given)
    rehearse(streamer, given)
    results = LocalWalker(streamer).run(given)
    if not arguments.on_device:
        return results
    scalars = [leaf.scalar for leaf in leaves(streamer.runner.signature.result)]
    return [_placed(*pair, streamer.limit) for pair in zip(results, scalars, strict=True)]


def _placed(result: Any, scalar: Scalar, limit: int) -> Any:
    fits = result.shape and device_bytes(scalar, result.shape) <= limit
    return DeviceArray.of(result) if fits else result
