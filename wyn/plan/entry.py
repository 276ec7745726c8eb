"""One entry of a plan."""

from __future__ import annotations

from typing import Any

from wyn.base.signature import Signature, signature_to_json
from wyn.mir.nodes import Function
from wyn.plan.dispatch import Dispatcher
from wyn.plan.planner import Planner
from wyn.plan.steps import location_of

FORMAT = {"format": "wyn-plan", "version": 1}


def plan_entry(function: Function, signature: Signature, dispatcher: Dispatcher) -> dict[str, Any]:
    """The plan of a scheduled function, whose kernels are added to the dispatcher's module."""
    plan = Planner(function, dispatcher).plan()
    shared, module = dispatcher.shared, dispatcher.module
    checks = [
        {
            "kind": fault.kind,
            "message": fault.message,
            "args": list(map(str, fault.args)),
            "location": location_of(fault.site),
        }
        for fault in shared.faults
    ]
    unlinked = [
        {"name": name, "location": location_of(site)}
        for name, site in shared.externs.items()
        if not module.defines(name)
    ]
    return {
        "signature": signature_to_json(signature),
        **plan,
        "kernels": dispatcher.kernels,
        "checks": checks,
        "unlinked": unlinked,
    }
