"""What all the steps of one entry refer to: its kernels, checks, procedures and state buffer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from wyn.base.scalars import Scalar
from wyn.base.source import Site
from wyn.errors import Location
from wyn.kernels.frame import Fault, Shared
from wyn.kernels.kernel import Kernel, KernelSet
from wyn.plan.nodes import FIRST_SLOT, CheckInfo, KernelInfo, Procedure
from wyn.schedule.launch import Launch
from wyn.target import Target


class Tables:
    def __init__(self, entry: str, kernel_set: KernelSet, target: Target) -> None:
        self.target, self.shared = target, Shared()
        self.kernels: dict[str, KernelInfo] = {}
        self.checks: list[CheckInfo] = []
        self.procedures: dict[str, Procedure] = {}
        self.state_words = FIRST_SLOT
        self.kernels_of: dict[Launch, list[str]] = {}
        self._entry, self._kernel_set = entry, kernel_set
        self._first_checks: dict[tuple[CheckInfo, ...], int] = {}
        self._location_of = cache(Location.of)

    def location(self, site: Site) -> Location:
        return self._location_of(site.user_span)

    def new_slot(self, scalar: Scalar) -> int:
        self.state_words += -self.state_words % scalar.words + scalar.words
        return self.state_words - scalar.words

    def first_check(self, faults: Sequence[Fault]) -> int:
        """The number of the first of a run of checks, one for each fault."""
        run = tuple(CheckInfo(f.kind, f.message, f.args, self.location(f.site)) for f in faults)
        if run not in self._first_checks:
            self._first_checks[run] = len(self.checks)
            self.checks += run
        return self._first_checks[run]

    def add_kernel(self, kernel: Kernel, launch: Launch, site: Site) -> str:
        label = launch.account.label
        if launch.vectors and launch.vectors.is_brief:
            kernel = replace(kernel, is_brief=True)
        name = self._kernel_set.add(kernel, f"{self._entry}_{label}")
        self.kernels_of.setdefault(launch, []).append(name)
        if name not in self.kernels:
            self.kernels[name] = KernelInfo(
                ["storage" if b.is_writable else "read-only-storage" for b in kernel.bindings],
                [var.scalar for var in kernel.uniforms],
                kernel.usage.can_fault,
                label,
                self.location(site),
            )
        return name

    def add_procedure(self, procedure: Procedure, hint: str) -> str:
        name = f"{hint}.{len(self.procedures) + 1}"
        self.procedures[name] = procedure
        return name
