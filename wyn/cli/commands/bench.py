"""Times an entry, and each of its kernels."""

from __future__ import annotations

import statistics
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from wyn.api.program import Entry
from wyn.cli.calls import add_call_options, counting_units, load_entry, read_arguments
from wyn.cli.options import wrong_call
from wyn.data.columns import split
from wyn.runtime import device, synchronize
from wyn.runtime.arrays import to_device
from wyn.runtime.cpu import machine
from wyn.runtime.values import bind, from_leaves

if TYPE_CHECKING:
    from wyn.runtime.profiling import KernelTime


def add_options(parser: ArgumentParser) -> None:
    add_call_options(parser)
    parser.add_argument("--backend", choices=["gpu", "cpu"], help="default: as for `wync run`")
    parser.add_argument("--runs", type=int, default=10, metavar="N", help="default: 10")
    parser.add_argument(
        "--transfer", action="store_true", help="also time moving the data to and from the device"
    )


def main(options: Namespace) -> int:
    if options.runs < 1:
        raise wrong_call("--runs must be at least 1")
    entry = load_entry(options, options.backend)
    arguments = read_arguments(entry, options)
    entry = counting_units(entry)
    is_native = entry.backend == "cpu"
    if not is_native:
        device.session()  # Opening the device is no part of the first call.
    if not is_native and not options.transfer:
        arguments = _on_device(entry, arguments)
    first, *later = (_time(entry, arguments) for _ in range(options.runs + 1))
    adapters = (
        (one.description for one in device.describe_adapters() if one.in_use)
        if not is_native
        else None
    )
    print(f"{entry.name} on {next(adapters) if adapters else machine.description()}")
    print(f"first call: {first * 1e3:.3f} ms, compilation included")
    print(
        f"next {len(later)}: median {statistics.median(later) * 1e3:.3f} ms, "
        f"from {min(later) * 1e3:.3f} to {max(later) * 1e3:.3f}"
    )
    _print_kernels(entry.profile(*arguments))
    return 0


def _on_device(entry: Entry, arguments: Sequence[Any]) -> list[Any]:
    leaves = bind(entry.signature, arguments, {}).leaves
    # With no array to move, a scalar on the device is what keeps the result there.
    only_scalars = not any(leaf.shape for leaf in leaves)
    moved = [to_device(leaf) if leaf.shape or only_scalars else leaf for leaf in leaves]
    types = [type_ for _, type_ in entry.signature.parameters]
    return list(map(from_leaves, types, split(types, moved)))


def _time(entry: Entry, arguments: Sequence[Any]) -> float:
    start = time.perf_counter()
    entry(*arguments)
    synchronize()
    return time.perf_counter() - start


def _print_kernels(kernels: Sequence[KernelTime]) -> None:
    if not kernels:
        print("no kernel ran")
        return
    total = sum(kernel.seconds for kernel in kernels) or 1.0
    width = max(len("kernel"), *(len(kernel.name) for kernel in kernels))
    print(f"\n{'ms':>10} {'share':>6} {'dispatches':>11}  {'kernel':<{width}}  source")
    for kernel in kernels:
        source = f"{kernel.location}: {kernel.label}" if kernel.location else kernel.label
        print(
            f"{kernel.seconds * 1e3:>10.3f} {kernel.seconds / total:>6.0%} "
            f"{kernel.dispatches:>11}  {kernel.name:<{width}}  {source}"
        )
