"""Markdown, printed a row at a time."""


def section(title: str, remark: str, *headings: str) -> None:
    print(f"\n## {title}\n\n{remark}\n")
    row(*headings)
    row("---", *["---:"] * (len(headings) - 1))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.{0 if seconds >= 0.1 else 1 if seconds >= 0.01 else 2}f}"


def mebibytes(size: int) -> str:
    return f"{size / 2**20:.1f}"
