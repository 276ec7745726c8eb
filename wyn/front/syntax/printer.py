"""Prints a syntax tree, one node a line."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import fields

from wyn.front.syntax.node import Node

_MAX_INDENT = 60  # deeper lines state their depth, so that the text stays linear in size


def format_tree(nodes: Sequence[Node]) -> str:
    lines = []
    pending = [(0, "", node) for node in reversed(nodes)]
    while pending:
        depth, role, node = pending.pop()
        details, children = _contents(node)
        indent = "  " * min(depth, _MAX_INDENT) + (f"[{depth}] " if depth > _MAX_INDENT else "")
        words = [type(node).__name__, *details, f"@{node.span.line}:{node.span.column}"]
        lines.append(f"{indent}{role}{' '.join(words)}\n")
        pending += [(depth + 1, f"{name}: ", child) for name, child in reversed(children)]
    return "".join(lines)


def _contents(node: Node) -> tuple[list[str], list[tuple[str, Node]]]:
    details, children = [], []
    for field in fields(node)[1:]:
        value = getattr(node, field.name)
        for part in value if isinstance(value, tuple | deque) else [value]:
            if isinstance(part, Node):
                children.append((field.name, part))
            elif part is not None:
                details.append(f"{field.name}={part}")
    return details, children
