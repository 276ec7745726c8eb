"""Lists the adapters with their features and limits, and marks the one in use."""

from __future__ import annotations

import textwrap
from argparse import ArgumentParser, Namespace

from wyn.runtime import device


def add_options(parser: ArgumentParser) -> None:
    pass


def main(options: Namespace) -> int:
    adapters = device.describe_adapters()
    for adapter in adapters:
        print(_describe(adapter), end="\n\n")
    device.current_target()  # With no adapter in use, this says why and what to do.
    return 0


def _describe(adapter: device.AdapterDescription) -> str:
    features = textwrap.fill(
        ", ".join(adapter.features) or "none",
        width=100,
        initial_indent="  features: ",
        subsequent_indent="    ",
        break_on_hyphens=False,
    )
    limits = (f"    {name}: {value:,}" for name, value in adapter.limits.items())
    heading = f"* {adapter.description} (in use)" if adapter.in_use else f"- {adapter.description}"
    return "\n".join([heading, features, "  limits:", *limits])
