"""Checks declarations in order: files, modules, functors and imports."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wyn.base.limits import MAX_ERRORS, MAX_FUNCTOR_APPLICATIONS
from wyn.base.source import Source
from wyn.errors import CompileError, Location, Note
from wyn.front.syntax import ast, parse_program
from wyn.front.syntax.files import read_source
from wyn.front.types import boundary, core, signatures
from wyn.front.types import model as t
from wyn.front.types.annotations import abbreviation
from wyn.front.types.context import Context
from wyn.front.types.definitions import check_definition
from wyn.front.types.lookup import AlreadyReported, lookup
from wyn.front.types.mentions import mention
from wyn.front.types.mismatches import count
from wyn.front.types.scopes import EntryName, Functor, Key, Module, Signature, Space


@dataclass(slots=True)
class Checker:
    """Checks one program. `directories` has, for each file, where its imports are found."""

    library: Module
    errors: list[CompileError] = field(default_factory=list)
    directories: dict[Source, Path] = field(default_factory=dict)
    imported: dict[Path, Module | None] = field(default_factory=dict)  # None while being checked
    read: Callable[[Path, str], Source] = read_source  # an imported file, given its path and name
    scope: Module = field(default_factory=Module)  # at the end of the file that was finished last
    definitions: list[core.Definition] = field(default_factory=list)  # and entries, as checked
    _applications: int = 0

    def file(
        self, source: Source, directory: Path
    ) -> tuple[Module, dict[str, boundary.CheckedEntry]]:
        self.directories[source] = directory
        entries: dict[str, boundary.CheckedEntry] = {}
        return self._structure(parse_program(source), self.library, entries), entries

    def raise_errors(self) -> None:
        """Raise the first error, with the others attached."""
        shown = (error for error in self.errors if not isinstance(error, AlreadyReported))
        distinct = list({(error.location, error.message): error for error in shown}.values())
        if distinct:
            distinct[0].others = distinct[1:MAX_ERRORS]
            raise distinct[0]

    def _structure(
        self,
        declarations: Sequence[ast.Declaration],
        outer: Module,
        entries: dict[str, boundary.CheckedEntry] | None = None,
    ) -> Module:
        scope, module = Module(parent=outer), Module()
        for node in declarations:
            if len(self.errors) > 4 * MAX_ERRORS:
                break
            members = self.add(node, scope, entries)
            if not isinstance(node, ast.Local):
                module.members.update(
                    (key, each) for key, each in members.items() if not isinstance(each, EntryName)
                )
        module.is_broken = scope.is_broken
        self.scope = scope
        return module

    def add(
        self, node: ast.Declaration, scope: Module, entries: dict[str, boundary.CheckedEntry] | None
    ) -> dict[Key, Any]:
        """Check a declaration, and give the names that it has put in scope."""
        if isinstance(node, ast.Definition) and node.keyword == "entry" and entries is not None:
            members = self._entry(node, scope, entries)
        else:
            members = self.declaration(node, scope)
        scope.members.update(members)
        return members

    def declaration(self, node: ast.Declaration, scope: Module) -> dict[Key, Any]:
        """The names that a declaration brings in. After an error, they are stand-ins."""
        try:
            members = self._declaration(node, scope)
            if not isinstance(node, ast.Open | ast.Local):
                for (_, name), meaning in members.items():
                    mention(node.span, meaning, name, declares=True)
            return members
        except CompileError as error:
            self._report(error)
        match node:
            case ast.ModuleDeclaration():
                return {(Space.MODULE, node.name): Module(is_broken=True)}
            case ast.SignatureDeclaration():
                return {(Space.SIGNATURE, node.name): Module(is_broken=True)}
            case ast.TypeDeclaration():
                return {(Space.TYPE, node.name): t.Abbreviation((), t.POISON)}
        scope.is_broken = True
        return {}

    def _report(self, error: CompileError) -> None:
        self.errors += [error, *error.others]
        error.others = ()

    def _declaration(self, node: ast.Declaration, scope: Module) -> dict[Key, Any]:
        match node:
            case ast.Definition():
                return {(Space.VALUE, node.name): self._definition(node, scope)}
            case ast.TypeDeclaration(type=ast.TypeExpr() as body):
                cx = Context(scope)
                meaning = abbreviation(cx, node.parameters, body, node.name)
                self.errors += cx.solver.errors
                return {(Space.TYPE, node.name): meaning}
            case ast.SignatureDeclaration():
                if not node.span.source.is_library:
                    self._force(signatures.interface(node.signature, scope, node.name).module)
                return {(Space.SIGNATURE, node.name): Signature(node.signature, scope.snapshot())}
            case ast.ModuleDeclaration(parameters=()):
                return {(Space.MODULE, node.name): self._module(node.module, scope, node.name)}
            case ast.ModuleDeclaration():
                return {(Space.MODULE, node.name): self._functor(node, scope)}
            case ast.Open():
                opened = self._plain_module(node.module, scope, "the opened module")
                scope.is_broken |= opened.is_broken
                return opened.members
        assert isinstance(node, ast.Local)
        return self.declaration(node.declaration, scope)

    def _definition(self, node: ast.Definition, scope: Module) -> core.Definition:
        if node.keyword == "entry":
            raise CompileError("an entry cannot be `local` or inside a module", node.span)
        definition, errors = check_definition(node, scope)
        self.errors += errors
        self.definitions.append(definition)
        if definition.linked and not errors:
            boundary.check_extern(node, definition)
        return definition

    def _entry(
        self, node: ast.Definition, scope: Module, entries: dict[str, boundary.CheckedEntry]
    ) -> dict[Key, Any]:
        try:
            boundary.check_entry_form(node)
            if node.name in entries:
                first = Note("the first is here", Location.of(entries[node.name].definition.span))
                raise CompileError(f"there are two entries named `{node.name}`", node.span, [first])
            definition, errors = check_definition(node, scope)
            self.errors += errors
            self.definitions.append(definition)
            mention(node.span, definition, node.name, declares=True)
            if not errors and t.POISON not in t.walk(definition.type):
                entries[node.name] = boundary.entry_of(node, definition)
        except CompileError as error:
            self.errors.append(error)
        # An entry named like a function, such as `sum`, leaves that function in reach.
        is_free = scope.find(Space.VALUE, node.name) is None
        return {(Space.VALUE, node.name): EntryName(node.span)} if is_free else {}

    def _force(self, module: Module) -> None:
        if errors := signatures.force(module):
            self.errors += errors
            raise AlreadyReported

    def _module(self, node: ast.ModuleExpr, scope: Module, name: str) -> Module | Functor:
        match node:
            case ast.Path():
                found: Module | Functor = lookup(scope, Space.MODULE, node)
                return found
            case ast.Structure():
                return self._structure(node.declarations, scope)
            case ast.Import():
                return self._import(node)
            case ast.Sealed():
                module = self._plain_module(node.module, scope, name)
                wanted = signatures.interface(node.signature, scope, name)
                self._force(signatures.seal(module, wanted, node.span))
                return wanted.module
        return self._application(node, scope, name)

    def _plain_module(self, node: ast.ModuleExpr, scope: Module, name: str) -> Module:
        module = self._module(node, scope, name)
        if isinstance(module, Functor):
            raise CompileError("this is a functor: apply it to get a module", node.span)
        return module

    def _functor(self, node: ast.ModuleDeclaration, scope: Module) -> Functor:
        inner, before = Module(parent=scope), len(self.errors)
        for parameter in node.parameters:
            assumed = signatures.interface(parameter.signature, inner, parameter.name).module
            self._force(assumed)
            inner.members[Space.MODULE, parameter.name] = assumed
        self._plain_module(node.module, inner, node.name)
        if len(self.errors) > before:
            raise AlreadyReported
        return Functor(node, scope.snapshot())

    def _application(self, node: ast.Application, scope: Module, name: str) -> Module:
        """The body is checked with its parameters' types abstract, so that operators on them are
        the modules' own. Outside, those types are the arguments'."""
        functor = self._module(node.functor, scope, name)
        if isinstance(functor, Module):
            if functor.is_broken:
                raise AlreadyReported
            raise CompileError("this is a module, not a functor", node.functor.span)
        parameters = functor.declaration.parameters
        if len(parameters) != len(node.arguments):
            wanted = count(len(parameters), "module")
            raise CompileError(f"the functor takes {wanted}, not {len(node.arguments)}", node.span)
        self._applications += 1
        if self._applications > MAX_FUNCTOR_APPLICATIONS:
            message = f"functors are applied more than {MAX_FUNCTOR_APPLICATIONS} times"
            raise CompileError(message, node.span)
        inner = Module(parent=functor.scope)
        revelation: dict[t.Opaque, t.Abbreviation] = {}
        for parameter, argument in zip(parameters, node.arguments, strict=True):
            module = self._plain_module(argument, scope, parameter.name)
            listed = signatures.interface(parameter.signature, inner, parameter.name)
            self._force(signatures.seal(module, listed, argument.span, revelation))
            inner.members[Space.MODULE, parameter.name] = listed.module
            revelation.update(listed.representations)
        result = self._plain_module(functor.declaration.module, inner, name)
        return signatures.revealed(result, revelation)

    def _import(self, node: ast.Import) -> Module:
        importer = node.span.source
        relative = node.path if node.path.endswith(".wyn") else f"{node.path}.wyn"
        path = self.directories[importer] / relative
        try:
            source = self.read(path, str(Path(importer.name).parent / relative))
        except CompileError as error:
            raise CompileError(error.message, error.location or node.span) from None
        key = path.resolve()
        if key not in self.imported:
            self.imported[key] = None
            try:
                self.imported[key] = self.file(source, path.parent)[0]
            finally:
                self.imported[key] = self.imported[key] or Module(is_broken=True)
        module = self.imported[key]
        if module is None:
            raise CompileError(f'importing "{node.path}" here makes a cycle of imports', node.span)
        return module
