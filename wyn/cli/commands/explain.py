"""Shows what an entry will run for some arguments or, with none, how each operator is compiled."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from wyn.api.program import load
from wyn.cli.calls import add_argument_options, counting_units, read_arguments
from wyn.cli.options import add_entry_option, choose_entry
from wyn.cli.sources import load_checked
from wyn.driver import pipeline
from wyn.driver.units import SourceUnit
from wyn.explain.calls import WorkReport, explain_call
from wyn.explain.operators import OperatorReport, explain_operators
from wyn.runtime.cpu import machine
from wyn.runtime.device import portable_target
from wyn.runtime.values import bind
from wyn.streaming.split.entry import split_entry
from wyn.streaming.split.obstacles import ParameterReport, report_parameters

_MOST_SHOWN = 10


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    add_argument_options(parser)
    add_entry_option(parser)
    parser.add_argument("--backend", choices=["gpu", "cpu"], help="default: as for `wync run`")
    parser.add_argument("--json", action="store_true", help="print JSON")


def main(options: Namespace) -> int:
    (_explain_call if options.arguments else _explain_operators)(options)
    return 0


def _explain_call(options: Namespace) -> None:
    program = load(options.file, options.backend)
    entry = program[choose_entry(options.file, program, options.entry)]
    assert isinstance(entry.unit, SourceUnit)
    target = machine.current_target() if entry.backend == "cpu" else entry.target
    family, values = "native" if target.processor else target.family, read_arguments(entry, options)
    arguments = bind(counting_units(entry).signature, values, {}, target.binding_bytes)
    inputs = [*arguments.sizes, *arguments.leaves]
    reports = explain_call(entry.unit.program(), entry.name, target, inputs)
    streams = arguments.read_if_fitting(target.binding_bytes) is None
    if options.json:
        facts = {"entry": entry.name, "family": family, "streams": streams, "work": reports}
        return print(json.dumps(facts, indent=2, default=asdict))
    total = sum(report.operations for report in reports) or 1
    kernels = {kernel for report in reports for kernel in report.kernels}
    print(f"{entry.name}: {_dispatches(reports)} of {_plural(len(kernels), 'kernel')}", end="")
    print(f" in the {family} family, about {total:.1e} operations" if reports else "")
    if streams:
        print("an argument is larger than one binding, so this work is streamed in chunks")
    for report in reports[:_MOST_SHOWN]:
        print(_describe_work(report, report.operations / total))
    if rest := reports[_MOST_SHOWN:]:
        share = sum(report.operations for report in rest) / total
        print(f"{share:4.0%}  {_plural(len(rest), 'more place')}, {_dispatches(rest)}; see --json")


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('h') else 's'}"


def _dispatches(reports: list[WorkReport]) -> str:
    count = _plural(sum(report.dispatches for report in reports), "dispatch")
    return count if all(report.is_exact for report in reports) else f"at a guess {count}"


def _describe_work(report: WorkReport, share: float) -> str:
    lines = [
        f"{share:4.0%}  {report.location}: {report.operator}, {_dispatches([report])}",
        f"{report.schedule} ({report.workers:,} at once)",
    ]
    if report.sequential_because:
        lines.append(f"an operator inside is sequential: {report.sequential_because}")
    return "\n        ".join(lines)


def _explain_operators(options: Namespace) -> None:
    program = load_checked(options.file)
    entry = choose_entry(options.file, program.entries, options.entry)
    operators = explain_operators(program, entry, portable_target())
    split = split_entry(pipeline.mir_for_interpreter(program, entry))
    parameters = report_parameters(split, program.entries[entry])
    if options.json:
        reports = {"operators": operators, "parameters": parameters}
        print(json.dumps({"entry": entry, **reports}, indent=2, default=asdict))
    else:
        print("\n\n".join(map(describe_operator, operators)) or f"{entry} has no array operator")
        if parameters:
            print("\nlarger than one binding:", *map(_describe_streaming, parameters), sep="\n")


def describe_operator(report: OperatorReport) -> str:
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
