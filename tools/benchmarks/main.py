"""Measures Wyn on the adapter in use or in native code, and prints Markdown.

With no NAME, it runs everything that the back end has.
"""

import argparse
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import wyn
from wyn.runtime import device
from wyn.runtime.cpu import machine

from . import folders, latency, native, rivals, scaling, speed, traffic
from .baselines.harness import open_device
from .timing import load_compiler
from .workloads import WORKLOADS

SECTIONS = {
    "gpu": {
        "compile": latency.compile_time,
        "gradient": lambda rounds: latency.gradient_cost("gpu", rounds),
        "overhead": latency.call_overhead,
        "memory": scaling.peak_memory,
        "growth": scaling.growth,
        "checkpoint": scaling.carry_scan,
        "traffic": lambda rounds: traffic.table(),
    },
    "cpu": {
        "gradient": lambda rounds: latency.gradient_cost("cpu", rounds),
        "overhead": latency.native_call_overhead,
    },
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
        return int(not _run(options))
    except wyn.Error as error:
        print(error, file=sys.stderr)
        return 1


def _run(options: argparse.Namespace) -> bool:
    """Whether all of Wyn's answers were right."""
    backend, rounds, is_right = options.backend, options.rounds, True
    if options.programs or options.names != ["traffic"]:  # That one is simulated.
        load_compiler(backend)
        print(_describe(backend))
    for folder, sources in options.programs.items():
        is_right &= folders.run(folders.TITLES[folder], sources, backend, options.scale, rounds)
    if set(options.names) & set(WORKLOADS):
        is_right &= _run_workloads(options)
    for name in options.names:
        if name in SECTIONS[backend]:
            SECTIONS[backend][name](rounds)
    return is_right


def _describe(backend: str) -> str:
    if backend == "cpu":
        return f"Native code on {machine.description()}."
    adapter = next(one.description for one in device.describe_adapters() if one.in_use)
    family = device.current_target().family
    return f"Adapter: {adapter}.\nKernel family: {family}. CPU cores: {os.cpu_count()}."


def _run_workloads(options: argparse.Namespace) -> bool:
    workloads = [WORKLOADS[name] for name in options.names if name in WORKLOADS]
    libraries = rivals.installed(options.against)
    for library in libraries:
        print(f"\n{library.name} {library.version} runs on {library.device.upper()}.")
    if options.backend == "cpu":
        outcomes = native.run(workloads, libraries, options.rounds)
    else:
        outcomes = speed.run(workloads, libraries, open_device(), options.variant, options.rounds)
    if options.chart:
        from .chart import draw

        draw(outcomes, _describe(options.backend), options.chart)
    return not any({speed.WYN, speed.BY_HAND} & set(one.wrong) for one in outcomes.values())


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"{', '.join(folders.TITLES)} (a folder of whole programs, or just those named after "
        f"it), speed (every workload), {', '.join([*WORKLOADS, *SECTIONS['gpu']])}",
    )
    parser.add_argument("--backend", choices=SECTIONS, default="gpu", help="default: gpu")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies whole programs' work")
    parser.add_argument("--rounds", type=int, default=7, help="timed runs of each contender")
    parser.add_argument(
        "--against",
        type=lambda text: [name for name in text.split(",") if name != "none"],
        default=list(rivals.NAMES),
        help=f"workloads' rivals, or none (default: those installed of {','.join(rivals.NAMES)})",
    )
    parser.add_argument("--variant", choices=["gpu", "cpu"], help="only this hand-written shape")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw run times to .svg or .png")
    options = parser.parse_args()
    known = [*WORKLOADS, *SECTIONS[options.backend]]
    options.programs, options.names = _select(options.names or [*known, *folders.TITLES])
    if unknown := (set(options.names) - set(known)) | (set(options.against) - set(rivals.NAMES)):
        problem = "only for --backend gpu" if unknown <= set(SECTIONS["gpu"]) else "unknown name"
        parser.error(f"{problem}: {', '.join(sorted(unknown))}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not options.scale > 0:
        parser.error("--scale must be above 0")
    if options.variant and options.backend != "gpu":
        parser.error("--variant is only for --backend gpu")
    if options.chart and not (options.chart.suffix in (".svg", ".png") and find_spec("matplotlib")):
        parser.error("--chart needs matplotlib, and a name that ends in .svg or .png")
    if options.chart and not set(options.names) & set(WORKLOADS):
        parser.error("--chart needs a workload")
    return options


def _select(words: list[str]) -> tuple[dict[str, list[Path]], list[str]]:
    """The programs to race in each folder, and the other names."""
    programs: dict[str, list[Path]] = {}
    names, folder = [], None
    for word in words:
        if word in folders.TITLES:
            programs.setdefault(folder := word, [])
        elif folder and word in folders.programs(folder):
            programs[folder].append(folders.programs(folder)[word])
        else:
            names += WORKLOADS if word == "speed" else [word]
    whole = {name: paths or [*folders.programs(name).values()] for name, paths in programs.items()}
    return whole, list(dict.fromkeys(names))
