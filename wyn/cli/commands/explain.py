"""Shows, for each array operator, where its input comes from and how it is fused and run."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from wyn.cli.options import add_entry_option, choose_entry
from wyn.cli.sources import load_checked
from wyn.driver import pipeline
from wyn.driver.explain import OperatorReport
from wyn.runtime.device import portable_target
from wyn.streaming.split.obstacles import ParameterReport, report_parameters


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    add_entry_option(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def main(options: Namespace) -> int:
    program = load_checked(options.file)
    entry = choose_entry(options.file, program.entries, options.entry)
    operators = pipeline.explain(program, entry, portable_target())
    split = pipeline.split(pipeline.mir_for_interpreter(program, entry))
    parameters = report_parameters(split, program.entries[entry])
    if options.json:
        reports = {"operators": operators, "parameters": parameters}
        print(json.dumps({"entry": entry, **reports}, indent=2, default=asdict))
    else:
        print("\n\n".join(map(_describe, operators)) or f"{entry} has no array operator")
        if parameters:
            print("\nlarger than one binding:", *map(_describe_streaming, parameters), sep="\n")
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


def _describe_streaming(report: ParameterReport) -> str:
    place = report.needed_whole_at
    if place is None:
        return f"  {report.parameter} can be streamed"
    return f"  {report.parameter} cannot be streamed: {place} needs it whole\n{place.excerpt()}"
