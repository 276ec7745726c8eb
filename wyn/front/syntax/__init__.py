"""Takes source text, and gives the syntax tree."""

from wyn.front.syntax.parser import parse_expression, parse_program
from wyn.front.syntax.printer import format_tree

__all__ = ["format_tree", "parse_expression", "parse_program"]
