"""Lists the adapters with their features and limits, and the processor. Marks the one in use."""

from __future__ import annotations

import textwrap
from argparse import ArgumentParser, Namespace

from wyn.runtime import device
from wyn.runtime.backends import default_backend
from wyn.runtime.cpu import machine


def add_options(parser: ArgumentParser) -> None:
    pass


def main(options: Namespace) -> int:
    is_native = default_backend() == "cpu"
    for adapter in device.describe_adapters():
        print(_describe(adapter, adapter.in_use and not is_native), end="\n\n")
    if machine.is_installed():
        print(_heading(f"the cpu back end: {machine.description()}", is_native))
    if not is_native:
        device.current_target()  # With no adapter in use, this says why and what to do.
    return 0


def _heading(description: str, is_in_use: bool) -> str:
    return f"* {description} (in use)" if is_in_use else f"- {description}"


def _describe(adapter: device.AdapterDescription, is_in_use: bool) -> str:
    features = textwrap.fill(
        ", ".join(adapter.features) or "none",
        width=100,
        initial_indent="  features: ",
        subsequent_indent="    ",
        break_on_hyphens=False,
    )
    limits = (f"    {name}: {value:,}" for name, value in adapter.limits.items())
    heading = _heading(adapter.description, is_in_use)
    return "\n".join([heading, features, "  limits:", *limits])
