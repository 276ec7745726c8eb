"""What a prompt or a notebook has been told so far."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from wyn.api.program import Entry, Program
from wyn.base.source import Source
from wyn.driver.runner import Backend
from wyn.driver.units import SourceUnit
from wyn.editor.language.descriptions import heading
from wyn.errors import CompileError
from wyn.front.cells import VALUE, Cell
from wyn.front.syntax import parse_program
from wyn.front.syntax.lexer import END, tokenize
from wyn.front.syntax.parser import parse_expression
from wyn.front.types import core
from wyn.front.types import model as t
from wyn.front.types.display import show
from wyn.front.types.scopes import Space

_STARTS_DECLARATION = (
    *("def", "entry", "extern", "type", "module", "functor", "open", "import", "local"),
    END,
)


def cell_of(name: str, text: str) -> Cell:
    """Declarations or an expression. A `let` with no `in` is taken for a `def`."""
    first, *rest = tokenize(text)
    head = next((t for t in rest if t.kind in _STARTS_DECLARATION), first)
    is_marked = first.kind == "#[" and head.kind != END
    cell = Cell(name, text, str(Path.cwd()), not (first.kind in _STARTS_DECLARATION or is_marked))
    if first.kind == "let" and _fails(cell):
        lines = text.split("\n")
        lines[first.line - 1] = lines[first.line - 1].replace("let", "def", 1)
        as_def = cell._replace(text="\n".join(lines), is_expression=False)
        return cell if _fails(as_def) else as_def
    return cell


def _fails(cell: Cell) -> CompileError | None:
    try:
        (parse_expression if cell.is_expression else parse_program)(Source(cell.name, cell.text))
    except CompileError as error:
        return error
    return None


def is_unfinished(text: str) -> bool:
    """Whether its only fault is that it stops too soon."""
    error, end = _fails(cell_of("", text)), tokenize(text)[-1]
    return error is not None and (error.line, error.column) == (end.line, end.column)


def is_well_formed(text: str) -> bool:
    return _fails(cell_of("", text)) is None


@dataclass(slots=True)
class Session:
    """A later definition hides an earlier one, and changes none that has used it."""

    backend: Backend | None = None
    debug: bool = False
    cells: list[Cell] = field(default_factory=list)
    entries: dict[str, Entry] = field(default_factory=dict)

    def define(self, cell: Cell) -> dict[str, Entry]:
        """Gives the cell's entries. A cell with an error leaves no trace."""
        program = Program(self._unit(cell), self.backend)
        self.cells.append(cell)
        entries = {name: program[name] for name in program}
        self.entries |= entries
        return entries

    def entry_for(self, expression: Cell) -> Entry:
        """An entry of no parameters that computes it."""
        entry: Entry = Program(self._unit(expression), self.backend)[VALUE].entry()
        return entry

    def type_of(self, expression: Cell) -> tuple[str, bool]:
        """Its type, and whether it has a value that can be shown."""
        scope = self._unit(expression).program().scope
        type_ = scope.get(Space.VALUE, VALUE).type.result
        is_data = not any(isinstance(part, t.Function) for part in t.walk(type_))
        body = scope.get(Space.VALUE, VALUE).body.body
        if isinstance(body, core.Reference) and not is_data:
            return heading(body.definition, body.definition.name).text, False
        return show(type_), is_data

    def _unit(self, cell: Cell) -> SourceUnit:
        source, cells = Source(cell.name, cell.text), [*self.cells, cell]
        return SourceUnit(source, Path(cell.directory), (), cells=cells, debug=self.debug)
