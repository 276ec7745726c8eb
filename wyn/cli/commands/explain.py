"""Shows, for each array operator, where its input comes from and how it is fused and run."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from wyn import pipeline
from wyn.cli.options import add_entry_option, choose_entry
from wyn.cli.sources import load_checked
from wyn.explain import OperatorReport
from wyn.runtime.device import portable_target


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    add_entry_option(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def main(options: Namespace) -> int:
    program = load_checked(options.file)
    entry = choose_entry(options.file, program.entries, options.entry)
    operators = pipeline.explain(program, entry, portable_target())
    if options.json:
        print(json.dumps({"entry": entry, "operators": list(map(asdict, operators))}, indent=2))
    else:
        print("\n\n".join(map(_describe, operators)) or f"{entry} has no array operator")
    return 0


def _describe(report: OperatorReport) -> str:
    facts = {
        "path": " > ".join(report.call_path),
        "input": "; ".join(report.inputs),
        "fused with": "; ".join(report.fused_with),
        "kernel": ", ".join(report.kernels),
        "schedule": report.schedule,
        "sequential": report.sequential_because,
    }
    lines = [f"  {label + ':':<12}{text}" for label, text in facts.items() if text]
    return "\n".join([f"{report.location}: {report.operator}", report.location.excerpt(), *lines])
