"""From fused MIR to a shader and its host plan."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from wyn.base.signature import Signature
from wyn.base.source import Source
from wyn.errors import blaming
from wyn.mir.nodes import Function
from wyn.plan.dispatch import Dispatcher
from wyn.plan.entry import FORMAT, plan_entry
from wyn.schedule.launch import Launch
from wyn.schedule.parallelize import parallelize
from wyn.target import Target
from wyn.targets.wgsl.module import Module


class BackEnd:
    """Collects the entries of one program, which share a shader."""

    def __init__(self, target: Target, links: Sequence[Source]) -> None:
        self._target, self._module = target, Module(links, pairs_words=target.pairs_words)
        self._plans: dict[str, dict[str, Any]] = {}

    def add(self, name: str, function: Function, signature: Signature) -> list[tuple[str, Launch]]:
        """Compile an entry, and give the name of each kernel with the launch that it runs."""
        dispatcher = Dispatcher(name, self._module, self._target)
        with blaming("parallelize"):
            scheduled = parallelize(function, self._target)
        with blaming("generate"):
            self._plans[name] = plan_entry(scheduled, signature, dispatcher)
        return dispatcher.launches

    def finish(self) -> tuple[str, dict[str, Any]]:
        for plan in self._plans.values():
            plan["features"] = sorted(self._module.support.features)
        return self._module.text(), {**FORMAT, "entries": self._plans}
