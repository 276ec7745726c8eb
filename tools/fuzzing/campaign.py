"""Tries many programs and mutants, and saves the failures."""

from __future__ import annotations

import argparse
import hashlib
import os
import random
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np

from fuzzing.cases import Case
from fuzzing.judge import INTERPRETED, NATIVE, ON_DEVICE, ORACLE, SIMULATED, Fault, judge
from fuzzing.mutation import Mutant, draw_many, judge_mutant, mutants
from fuzzing.programs import distinct_cases
from fuzzing.shrinking import shrink
from fuzzing.worker import Worker

_BATCH = 50


@dataclass(slots=True)
class Campaign:
    worker: Worker
    ways: Sequence[str]
    directory: Path
    shrink_seconds: float
    saved_per_kind: int
    takes_turns: bool = False
    programs: int = 0
    mutants: int = 0
    faults: Counter[tuple[str, str]] = field(default_factory=Counter)

    def run(self, count: int, mutants_each: int, seed: int, longest: int) -> None:
        stream = distinct_cases(seed, longest)
        while self.programs < count:
            batch = list(islice(stream, min(_BATCH, count - self.programs)))
            for case in batch:
                self.try_program(case)
            strategy = mutants([case.source for case in batch])
            for mutant in draw_many(strategy, mutants_each * len(batch), seed + self.programs):
                self.try_mutant(mutant)
            print(self, file=sys.stderr, flush=True)

    def __str__(self) -> str:
        return f"{self.programs} programs, {self.mutants} mutants, {self.faults.total()} failures"

    def _judge(self, case: Case, ways: Sequence[str]) -> Fault | None:
        fault = self.worker.call(judge, case, ways)
        if fault is None or fault.way:
            return fault
        if len(ways) == 1:
            return replace(fault, way=ways[0])
        # The child was lost with no word of where, so try each way alone.
        alone = (self._judge(case, [way]) for way in dict.fromkeys([ORACLE, *ways]))
        return next(filter(None, alone), None if fault.kind == "a hang" else fault)

    def _next_ways(self) -> Sequence[str]:
        compiled = [way for way in self.ways if way not in INTERPRETED]
        if not (self.takes_turns and compiled):
            return self.ways
        interpreted = [way for way in self.ways if way in INTERPRETED]
        return [*interpreted, compiled[self.programs % len(compiled)]]

    def try_program(self, case: Case) -> None:
        fault = self._judge(case, self._next_ways())
        self.programs += 1
        if fault is not None and self._is_worth_saving(fault):
            if fault.way:
                case, fault = shrink(case, fault, self._judge, self.shrink_seconds)
            folder = self._save("program.wyn", case.source, fault)
            for name, value in case.arguments(fault.inputs or case.inputs[0]).items():
                np.save(folder / name, value)
            files = "".join(f" {name}.npy" for name in case.parameters)
            (folder / "command.txt").write_text(f"wync run program.wyn{files}\n", "utf-8")

    def try_mutant(self, mutant: Mutant) -> None:
        fault = self.worker.call(judge_mutant, mutant)
        self.mutants += 1
        if fault is not None and self._is_worth_saving(fault):
            self._save("program.wyn" if mutant.type is None else "value.txt", mutant.text, fault)

    def _is_worth_saving(self, fault: Fault) -> bool:
        self.faults[fault.way, fault.kind] += 1
        return self.faults[fault.way, fault.kind] <= self.saved_per_kind

    def _save(self, name: str, text: str, fault: Fault) -> Path:
        data = text.encode()
        way = fault.way.replace(":", "-") or "lost"  # Windows allows no colon in a name.
        folder = self.directory / f"{way}-{hashlib.sha256(data).hexdigest()[:8]}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
        report = f"{fault.way}: {fault.kind}\n{fault.inputs or ''}\n{fault.detail}\n"
        (folder / "fault.txt").write_bytes(report.encode())
        print(f"{folder}: {fault.kind}", flush=True)
        return folder


def _options(argv: Sequence[str] | None) -> argparse.Namespace:
    ways = (*INTERPRETED, *NATIVE, SIMULATED, *ON_DEVICE)
    parser = argparse.ArgumentParser(
        prog="tools/fuzz",
        description="Compares random programs' results across the ways of running them.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("count", nargs="?", type=int, default=1000, help="how many programs to run")
    add("--seed", type=int, default=random.randrange(10**6), help="runs with one seed are alike")
    add("--ways", nargs="+", choices=ways, default=ways, help="what to compare with the oracle")
    add("--in-turns", action="store_true", help="run each program in only one compiled way")
    add("--longest", type=int, default=3000, help="characters in a program; short ones run faster")
    add("--mutants", type=int, default=2, help="damaged texts to parse, for each program")
    add("--out", type=Path, default=Path("fuzz-failures"), help="where failures are saved")
    add("--keep", type=int, default=5, help="how many failures of one kind to shrink and save")
    add("--shrink", type=float, default=60, help="seconds to spend shrinking each")
    add("--timeout", type=float, default=120, help="seconds after which a program has hung")
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> int:
    options = _options(argv)
    os.environ.update(WYN_VERIFY="1", WYN_CACHE="off")
    print(f"seed {options.seed}", flush=True)
    with closing(Worker(options.timeout)) as worker:
        campaign = Campaign(
            worker, options.ways, options.out, options.shrink, options.keep, options.in_turns
        )
        with suppress(KeyboardInterrupt):
            campaign.run(options.count, options.mutants, options.seed, options.longest)
    for (way, kind), count in campaign.faults.most_common():
        print(f"{count:5} {way}: {kind}")
    print(campaign)
    return 1 if campaign.faults else 0
