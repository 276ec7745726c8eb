"""The style: how each rule of the grammar is laid out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import TypeAlias

from wyn.editor.formatting.comments import Comments
from wyn.editor.formatting.documents import (
    HARD,
    LINE,
    SOFT,
    Doc,
    Either,
    Group,
    IfBroken,
    Indent,
    Row,
    width_of,
)
from wyn.front.syntax.concrete import Tree
from wyn.front.syntax.lexer import Token
from wyn.front.syntax.precedence import level_of

Part: TypeAlias = Tree | Token
Parts: TypeAlias = Sequence[Part]

_NO_SPACE_BEFORE = frozenset(
    (",", ";", ")", "]", ":", "annotation", "sealing", "type_parameters", "functor_parameters")
)
_LITERALS = frozenset(("array", "vector", "record", "record_type", "structure", "signature"))
_MOST_CASES_ON_A_LINE = 2


def lay_out(program: Tree, comments: Comments) -> Doc:
    return Row(*_Layout(comments).lines(program.parts), *comments.at_end)


def _edge(part: Part, side: int) -> Token:
    while isinstance(part, Tree):
        part = part.parts[side]
    return part


def _is(part: Part, *kinds: str) -> bool:
    """Whether it is a rule, as some are named like keywords."""
    return isinstance(part, Tree) and part.kind in kinds


def _find(parts: Parts, *kinds: str) -> int:
    """The position of the first such token, or else the length."""
    found = (k for k, part in enumerate(parts) if isinstance(part, Token) and part.kind in kinds)
    return next(found, len(parts))


def _joined(separator: Doc, docs: Iterable[Doc]) -> list[Doc]:
    return [each for doc in docs for each in (separator, doc)][1:]


class _Layout:
    def __init__(self, comments: Comments) -> None:
        self._comments = comments

    def doc(self, part: Part, rule: Rule | None = None) -> Doc:
        """The outermost part takes the comments at its ends, so that they do not break it."""
        above, after = self._comments.above(_edge(part, 0)), self._comments.after(_edge(part, -1))
        if isinstance(part, Token):
            doc: Doc = part.text
        else:
            doc = (rule or _RULES.get(part.kind, _Layout.spaced))(self, part.parts)
        return Row(*above, doc, *after) if above or after else doc

    def tight(self, parts: Parts) -> Doc:
        return Row(*map(self.doc, parts))

    def spaced(self, parts: Parts) -> Doc:
        docs = [self.doc(parts[0])]
        for before, part in pairwise(parts):
            is_tight = part.kind in _NO_SPACE_BEFORE or before.kind in ("(", "[")
            docs += [" " * (not is_tight), self.doc(part)]
        return Row(*docs)

    def lines(self, parts: Parts) -> list[Doc]:
        pairs = ((self._comments.break_before(_edge(p, 0)), self.doc(p)) for p in parts)
        return [doc for pair in pairs for doc in pair][1:]

    def body(self, part: Part, rule: Rule | None = None) -> Doc:
        """What follows `=`, `then` and the like: on that line if all of it fits, or else below."""
        above, after = self._comments.above(_edge(part, 0)), self._comments.after(_edge(part, -1))
        doc = self.doc(part, rule)
        placed = Group(Indent(LINE, *above, doc))
        if _is_literal(part) and not above:
            return Row(Either(width_of(doc), placed, Row(" ", doc), may_go_below=True), *after)
        return Row(placed, *after)

    def headed(self, parts: Parts) -> Doc:
        return Row(self.spaced(parts[:-1]), self.body(parts[-1]))

    # Lists

    def _items(self, parts: Parts) -> list[Doc]:
        """Each item with the comma after it. The last has one only if the list is broken."""
        items, docs = parts[::2], list[Doc]()
        for k, item in enumerate(items):
            after = self._comments.after(_edge(item, -1))
            doc = self.doc(item)
            for comma in parts[2 * k + 1 : 2 * k + 2]:
                after += self._comments.after(_edge(comma, 0))
                after += self._comments.above(_edge(comma, 0))
            docs.append(Row(doc, "," if k + 1 < len(items) else IfBroken(","), *after))
        return docs

    def _enclosed(self, opener: Part, inside: Doc, closer: Part) -> Row:
        above = self._comments.above(_edge(closer, 0))
        return Row(self.doc(opener), Indent(SOFT, inside, *above[:-1]), SOFT, self.doc(closer))

    def _packed(self, parts: Parts) -> Row:
        """A bracketed list that is tried on a line of its own before it gets a line for each."""
        items = _joined(LINE, self._items(parts[1:-1]))
        if not items:
            return Row(self.tight(parts))
        return self._enclosed(parts[0], Group(*items), parts[-1])

    def listed(self, parts: Parts) -> Doc:
        start = _find(parts, "(", "<", "{")
        name = self.tight(parts[:start])
        return Row(name, Group(self._packed(parts[start:]))) if parts[start:] else name

    def unbroken(self, parts: Parts) -> Doc:
        """A list that is too short to be worth breaking."""
        docs: list[Doc] = []
        for part, following in zip(parts, [*parts[1:], parts[0]], strict=True):
            is_comma = part.kind == ","
            if isinstance(part, Token) and is_comma and following.kind in (">", ")"):
                docs += [*self._comments.above(part), *self._comments.after(part)]
            else:
                docs += [self.doc(part), " " * is_comma]
        return Row(*docs)

    def literal(self, parts: Parts) -> Doc:
        items = self._items(parts[1:-1])
        if not items:
            return self.tight(parts)
        if all(map(_is_number, parts[1:-1:2])):
            filled = [items[0], *(Row(Group(LINE), item) for item in items[1:])]
            return Group(self._enclosed(parts[0], Row(*filled), parts[-1]))
        return Group(self._enclosed(parts[0], Row(*_joined(LINE, items)), parts[-1]))

    def parenthesized(self, parts: Parts) -> Doc:
        if len(items := parts[1:-1:2]) == 1:
            return self.unbroken(parts)
        return self.literal(parts) if all(map(_is_number, items)) else self.listed(parts)

    def call(self, parts: Parts) -> Doc:
        """A lambda or a literal at the end starts on the line of the call, if there is room."""
        callee, opener, *inside, closer = parts
        *others, last = inside[::2] or [closer]
        if not _is(last, "lambda_", "array", "record") or any(x.kind == last.kind for x in others):
            return Row(self.doc(callee), Group(self._packed(parts[1:])))
        name, start, items = self.doc(callee), self.doc(opener), self._items(inside)
        above, end = self._comments.above(_edge(closer, 0)), self.doc(closer)
        apart = Group(start, Indent(SOFT, Group(*_joined(LINE, items)), *above[:-1]), SOFT, end)
        assert isinstance(items[-1], Row)
        hugged, _, *remarks = items[-1].parts
        if above or remarks or not isinstance(hugged, Row) or hugged.parts[0] is HARD:
            return Row(name, apart)
        head = Row(start, *(Row(item, " ") for item in items[:-1]))
        return Row(name, Group(Either(head.width + hugged.lead, Row(head, hugged, end), apart)))

    # Declarations

    def definition(self, parts: Parts) -> Doc:
        """Also a local function. The parameters break before the result's type does."""
        marks: list[Doc] = []
        if isinstance(parts[0], Tree):
            marks, parts = [self.doc(parts[0]), HARD], parts[1:]
        equals = _find(parts, "=")
        head, docs = parts[: equals + 1], list[Doc]()
        for part in head:
            if _is(part, "parameters"):
                docs.append(self.doc(part, _Layout._packed))
            else:
                docs += [" " * (bool(docs) and part.kind not in _NO_SPACE_BEFORE), self.doc(part)]
        if equals == len(parts):
            return Row(*marks, Group(*docs))
        rule = {"let": _Layout.block, "match": _Layout.cases}.get(parts[-1].kind)
        # A comment after the `=` is no reason to break the parameters.
        return Row(*marks, Row(Group(*docs[:-1]), docs[-1]), self.body(parts[-1], rule))

    def structure(self, parts: Parts) -> Doc:
        opener, *members, closer = parts
        if opener.kind != "{":
            return self.tight(parts)
        above = self._comments.above(_edge(closer, 0))
        if not (members or above):
            return self.tight(parts)
        inside = Indent(HARD, *self.lines(members), *above[:-1])
        return Row(self.doc(opener), inside, HARD, self.doc(closer))

    def type_declaration(self, parts: Parts) -> Doc:
        return self.headed(parts) if _find(parts, "=") < len(parts) else self.spaced(parts)

    def sum_type(self, parts: Parts) -> Doc:
        rest = (Row(LINE, self.spaced(parts[k : k + 2])) for k in range(1, len(parts), 2))
        return Group(self.doc(parts[0]), *rest)

    def existential(self, parts: Parts) -> Doc:
        return Row(self.tight(parts[:-1]), " ", self.doc(parts[-1]))

    # Expressions

    def chain(self, parts: Parts) -> Doc:
        """It breaks before its loosest operators first."""
        if len(parts) == 1:
            return self.doc(parts[0])
        levels = {k: level_of(_edge(parts[k], 0).text) for k in range(1, len(parts), 2)}
        loosest = min(levels.values())
        cuts = [k for k, level in levels.items() if level == loosest]
        first, *rest = (parts[a + 1 : b] for a, b in pairwise([-1, *cuts, len(parts)]))
        is_range = loosest == level_of("..") and len(parts) == 2 * len(cuts) + 1
        gap, line = ("", SOFT) if is_range else (" ", LINE)
        docs = [self.chain(first)]
        for k, operands in zip(cuts, rest, strict=True):
            docs.append(Indent(line, self.doc(parts[k]), gap, self.chain(operands)))
        return Group(*docs)

    def slice_from(self, parts: Parts) -> Doc:
        return Row(self.chain(parts[:-1]), " " * (len(parts) > 2), self.doc(parts[-1]))

    def field(self, parts: Parts) -> Doc:
        """`1 .0` is not `1.0`."""
        return Row(self.doc(parts[0]), " " * _is_number(parts[0]), self.tight(parts[1:]))

    def ascription(self, parts: Parts) -> Doc:
        return Row(*_joined(" ", map(self.doc, parts)))

    def lambda_(self, parts: Parts) -> Doc:
        return Row(self.tight(parts[:-1]), self.body(parts[-1]))

    def let(self, parts: Parts) -> Doc:
        """A lone binding may share a line with its body."""
        *bindings, keyword, body = parts
        if len(bindings) > 1 or _is(body, "let"):
            return self.block(parts)
        return Group(self.doc(bindings[0]), " ", self.doc(keyword), LINE, self.doc(body))

    def block(self, parts: Parts) -> Doc:
        *bindings, keyword, body = parts
        head = [*self.lines(bindings), " ", self.doc(keyword)]
        rule = _Layout.block if _is(body, "let") else None
        return Row(*head, self._comments.break_before(_edge(body, 0)), self.doc(body, rule))

    def if_(self, parts: Parts) -> Doc:
        return Group(self._branches(parts))

    def _branches(self, parts: Parts) -> Doc:
        *test, then, keyword, otherwise = parts
        docs = [self.spaced(test), self.body(then), LINE, self.doc(keyword)]
        if _is(otherwise, "if_"):
            return Row(*docs, " ", self.doc(otherwise, _Layout._branches))
        return Row(*docs, self.body(otherwise))

    def match(self, parts: Parts) -> Doc:
        return self.cases(parts, LINE if len(parts[2:]) <= _MOST_CASES_ON_A_LINE else HARD)

    def cases(self, parts: Parts, line: Doc = HARD) -> Doc:
        return Group(*_joined(line, [self.spaced(parts[:2]), *map(self.doc, parts[2:])]))

    def loop(self, parts: Parts) -> Doc:
        *state, form, keyword, body = parts
        head = Group(self.spaced(state), LINE, self.doc(form))
        return Row(head, " ", self.doc(keyword), self.body(body))

    def update(self, parts: Parts) -> Doc:
        return Group(self._updates(parts))

    def _updates(self, parts: Parts) -> Doc:
        subject, *rest = parts
        if not _is(subject, "update", "field_update"):
            return Row(self.doc(subject), " ", self.headed(rest))
        return Row(self.doc(subject, _Layout._updates), Indent(LINE, self.headed(rest)))


def _is_literal(part: Part) -> bool:
    """Whether its opening bracket may end the line before."""
    is_tuple = isinstance(part, Tree) and part.kind == "tuple_" and len(part.parts[1:-1:2]) > 1
    return is_tuple or _is(part, *_LITERALS)


def _is_number(part: Part) -> bool:
    if isinstance(part, Tree) and part.kind == "negation":
        part = part.parts[1]
    return _is(part, "number")


Rule: TypeAlias = Callable[[_Layout, Parts], Doc]

_KINDS: dict[Rule, str] = {
    _Layout.tight: """value_name name path field_path array_type unique_type size size_parameter
        negative_pattern negation complement slice_to index field_section index_section module""",
    _Layout.unbroken: """type_parameters named_type attribute subscripts lambda_parameters
        functor_parameters application variant""",
    _Layout.listed: "record_pattern constructor_pattern",
    _Layout.parenthesized: "tuple_ tuple_type tuple_pattern",
    _Layout.literal: "array vector record record_type",
    _Layout.definition: """function constant entry constant_entry extern function_binding
        function_specification""",
    _Layout.headed: "binding initial case signature_declaration module_declaration",
    _Layout.structure: "structure signature",
    _Layout.update: "update field_update",
}
_NAMED_LIKE_THEIR_RULE = (
    *(_Layout.call, _Layout.type_declaration, _Layout.sum_type, _Layout.existential),
    *(_Layout.chain, _Layout.slice_from, _Layout.field, _Layout.lambda_, _Layout.let),
    *(_Layout.if_, _Layout.match, _Layout.loop, _Layout.ascription),
)
_RULES: dict[str, Rule] = {
    **{kind: rule for rule, kinds in _KINDS.items() for kind in kinds.split()},
    **{rule.__name__: rule for rule in _NAMED_LIKE_THEIR_RULE},
}
"""Any other rule has its parts on one line, with spaces between."""
