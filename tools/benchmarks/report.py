"""Markdown, printed a row at a time."""

import statistics
from collections.abc import Mapping


def section(title: str, remark: str, *headings: str) -> None:
    print(f"\n## {title}\n\n{remark}\n")
    row(*headings)
    row("---", *["---:"] * (len(headings) - 1))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def summary(what: str, ratios: Mapping[str, float]) -> None:
    if ratios:
        worst = max(ratios, key=ratios.__getitem__)
        mean = statistics.geometric_mean(ratios.values())
        print(f"\n{what}: geometric mean {mean:.2f}, worst {ratios[worst]:.2f} ({worst}).")


def milliseconds(seconds: float) -> str:
    decimals = sum(seconds < bound for bound in (0.1, 0.01, 0.0001))
    return f"{seconds * 1e3:.{decimals}f}"


def mebibytes(size: int) -> str:
    return f"{size / 2**20:.1f}"
