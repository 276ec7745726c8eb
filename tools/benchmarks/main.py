"""Measures Wyn on the adapter in use, and prints Markdown. With no NAME, it runs everything."""

import argparse
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import wyn
from wyn.runtime import device

from . import latency, rivals, scaling, speed
from .baselines.harness import open_device
from .workloads import WORKLOADS

SECTIONS = {
    "compile": latency.compile_time,
    "gradient": latency.gradient_cost,
    "overhead": latency.call_overhead,
    "memory": scaling.peak_memory,
    "growth": scaling.growth,
    "checkpoint": scaling.carry_scan,
}


def main() -> int:
    options = _parse()
    # First calls should be first calls, for us and for Mesa and NVIDIA's drivers.
    os.environ |= {
        "WYN_CACHE": "off",
        "MESA_SHADER_CACHE_DISABLE": "true",
        "__GL_SHADER_DISK_CACHE": "0",
    }
    os.environ.pop("WYN_VERIFY", None)
    try:
        return _run(options)
    except wyn.Error as error:
        print(error, file=sys.stderr)
        return 1


def _run(options: argparse.Namespace) -> int:
    family = device.current_target().family
    adapter = next(one.description for one in device.describe_adapters() if one.in_use)
    print(f"Adapter: {adapter}. Kernel family: {family}. CPU cores: {os.cpu_count()}.")
    wrong = False
    if workloads := [WORKLOADS[name] for name in options.names if name in WORKLOADS]:
        libraries = rivals.installed(options.against)
        for library in libraries:
            print(f"{library.name} {library.version} runs on {library.device.upper()}.")
        # Loading the compiler is paid once, so it is not charged to the first workload.
        wyn.compile("entry main(n: i32) i32 = sum(iota(n))", backend="gpu").main(1)
        outcomes = speed.run(workloads, libraries, open_device(), options.variant, options.rounds)
        wrong = any({speed.WYN, speed.BY_HAND} & set(one.wrong) for one in outcomes.values())
        if options.chart:
            from .chart import draw

            draw(outcomes, adapter, options.chart)
    for name in options.names:
        if name in SECTIONS:
            SECTIONS[name](options.rounds)
    return int(wrong)


def _parse() -> argparse.Namespace:
    known = [*WORKLOADS, *SECTIONS]
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"speed (every workload), {', '.join(known)}"
    )
    parser.add_argument("--rounds", type=int, default=7, help="timed runs of each contender")
    parser.add_argument(
        "--against",
        type=lambda text: [name for name in text.split(",") if name != "none"],
        default=list(rivals.NAMES),
        help=f"libraries, or none (default: those installed of {','.join(rivals.NAMES)})",
    )
    parser.add_argument("--variant", choices=["gpu", "cpu"], help="only this hand-written shape")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw run times to .svg or .png")
    options = parser.parse_args()
    groups = ([name] if name != "speed" else WORKLOADS for name in options.names or known)
    options.names = list(dict.fromkeys(name for group in groups for name in group))
    if unknown := (set(options.names) - set(known)) | (set(options.against) - set(rivals.NAMES)):
        parser.error(f"unknown name: {', '.join(sorted(unknown))}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.chart and not (options.chart.suffix in (".svg", ".png") and find_spec("matplotlib")):
        parser.error("--chart needs matplotlib, and a name that ends in .svg or .png")
    if options.chart and not set(options.names) & set(WORKLOADS):
        parser.error("--chart needs a workload")
    return options
