"""What fusion did, kept for `wync explain`."""

from __future__ import annotations

from wyn.base.source import Site


class FusionRecord:
    """For each operator, by site, the operators that took it in; None stands for scalar code."""

    def __init__(self) -> None:
        self.hosts: dict[Site, dict[Site | None, None]] = {}

    def note(self, operator: Site, host: Site | None) -> None:
        if operator is not host:
            self.hosts.setdefault(operator, {})[host] = None
