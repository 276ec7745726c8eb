"""Writes NAME.wgsl and NAME.json, the host plan, which together are the whole program."""

from __future__ import annotations

import json
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path

from wyn.base.signature import format_signature
from wyn.base.stack import on_deep_stack
from wyn.cli.calls import add_argument_options, counting_units, load_entry, read_arguments
from wyn.cli.options import add_entry_option, add_link_option, choose_entry, wrong_call
from wyn.cli.sources import load_checked, read_links
from wyn.data.output import write_files
from wyn.driver import pipeline
from wyn.errors import CompileError, Error, Note
from wyn.front.program import format_ast, read_source
from wyn.plan.encoding import plan_to_json
from wyn.plan.nodes import Compiled
from wyn.runtime.device import portable_target
from wyn.targets.wgsl import naga

_MARK = re.compile(rb'// Written by wync|"format": ?"wyn-plan"')


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    add_argument_options(parser)
    add_entry_option(parser, default="all")
    add_link_option(parser)
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="default: the working directory"
    )
    parser.add_argument(
        "--target",
        choices=["wgsl", *naga.SUFFIXES, "web", "stablehlo"],
        default="wgsl",
        help="default: wgsl",
    )
    parser.add_argument(
        "--emit", choices=["ast", *pipeline.STAGES, "wgsl", "plan"], help="print a stage instead"
    )


@on_deep_stack
def main(options: Namespace) -> int:
    if options.emit and (options.output or options.target != "wgsl"):
        raise wrong_call("--emit prints, so it takes neither -o nor --target")
    if options.target == "stablehlo":
        _write({f"{options.file.stem}.mlir": _stablehlo(options)}, options)
        return 0
    if options.arguments:
        raise wrong_call("only --target stablehlo takes arguments, for their shapes")
    if options.emit == "ast":
        print(format_ast(read_source(options.file)).rstrip())
        return 0
    program = load_checked(options.file)
    entries = list(program.entries)
    if not entries:
        raise CompileError(f"{options.file} has no entry, so there is nothing to compile")
    if options.entry is not None:
        entries = [choose_entry(options.file, entries, options.entry)]
    if options.emit in pipeline.STAGES:
        print(pipeline.dump(program, entries, options.emit, portable_target()), end="")
        return 0
    links = read_links(options.link)
    compiled = pipeline.compile_entries(program, entries, portable_target(), links)
    if options.emit:
        print(compiled.wgsl if options.emit == "wgsl" else _plan_text(compiled), end="")
    else:
        _write(_files(options.file, compiled, options.target), options)
    return 0


def _stablehlo(options: Namespace) -> str:
    """For the shapes of the arguments or, with none, for those of the entry's hints."""
    entry = load_entry(options, None)
    if options.arguments:
        return counting_units(entry).stablehlo(*read_arguments(entry, options))
    program = entry.source_unit("StableHLO").program()
    hints = program.bodies[entry.name].hints[: len(entry.signature.size_names())]
    if None in hints:
        raise wrong_call(
            f"StableHLO needs the sizes of {entry.name}{format_signature(entry.signature)}:"
            " give example arguments, or a #[size_hint] on each array"
        )
    return pipeline.export_stablehlo(program, entry.name, [size or 0 for size in hints])


def _files(path: Path, compiled: Compiled, target: str) -> Mapping[str, str | bytes]:
    name = path.stem
    if target == "web":
        from wyn.cli.examples import page_arguments
        from wyn.targets.web import bundle

        signatures = {entry: plan.signature for entry, plan in compiled.entries.items()}
        return bundle(name, compiled, page_arguments(read_source(path), signatures))
    files: dict[str, str | bytes] = {
        f"{name}.wgsl": compiled.wgsl,
        f"{name}.json": _plan_text(compiled),
    }
    if target != "wgsl":
        kernels = list(
            {name: None for entry in compiled.entries.values() for name in entry.kernels}
        )
        files.update(naga.translate(name, compiled.wgsl, target, kernels))
    return files


def _plan_text(compiled: Compiled) -> str:
    return json.dumps(plan_to_json(compiled), indent=1) + "\n"


def _write(files: Mapping[str, str | bytes], options: Namespace) -> None:
    directory = options.output or Path()
    inputs = {path.resolve() for path in (options.file, *options.link)}
    for name in files:
        if (directory / name).resolve() in inputs:
            raise wrong_call(f"the output would replace the input {name}; choose a folder with -o")
    # A shader and its translations bear no mark, so the plan beside them vouches for them.
    plan = f"{options.file.stem}.json"
    is_repeat = plan in files and _is_marked(directory / plan)
    for path in (directory / name for name in files):
        if path.is_file() and path.stat().st_size and not (is_repeat or _is_marked(path)):
            advice = Note("choose another folder with -o, or remove the file", kind="help")
            raise Error(f"{path} exists, and `wync compile` did not write it", notes=[advice])
    write_files(directory, files)


def _is_marked(path: Path) -> bool:
    return path.is_file() and _MARK.search(path.read_bytes()) is not None
