"""Prints the instructions of a kernel or a function."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from wyn.base.scalars import Scalar
from wyn.errors import InternalError
from wyn.kernels import ir
from wyn.kernels.ir import Instruction, Memory, Operand, Scope, Temp, Variable
from wyn.kernels.names import Names
from wyn.mir.nodes import WgslType
from wyn.mir.values import Const, Var
from wyn.targets.wgsl import scalars
from wyn.targets.wgsl.memory import COMPONENTS, Array, AtomicFloats, Words

if TYPE_CHECKING:
    from wyn.targets.wgsl.module import Shader

INDENT = "\t"
_LONGEST_INLINED = 80
_INNERMOST_BRACKETS = re.compile(r"[(\[][^][()]*[)\]]")
_MOST_ELSES = 6  # SwiftShader's compile time doubles with each two-armed `if` in a row


def _is_primary(text: str) -> bool:
    """Whether it is one call or one element, which needs no parentheses."""
    while (flatter := _INNERMOST_BRACKETS.sub("@", text)) != text:
        text = flatter
    return re.fullmatch(r"\w+(<\w+>)?@", text) is not None


class BodyWriter:
    """A value with a name or several uses gets a `let`; any other is written where it is used."""

    def __init__(
        self,
        module: Shader,
        names: Names,
        arrays: Mapping[Memory, Array],
        inputs: Mapping[Var, str],
        params: str = "",
        fences_buffers: bool = False,
    ) -> None:
        self.lines: list[str] = []
        self._module, self._support, self._names = module, module.support, names
        self._arrays, self._inputs, self._params = arrays, inputs, params
        self._fences_buffers = fences_buffers
        self._texts: dict[Temp | Variable, str] = {}
        self._enclosed: set[Temp] = set()  # whose text has parentheses added around it
        self._indent = INDENT
        self._elses = 0

    def line(self, text: str) -> None:
        self.lines.append(self._indent + text)

    def operand(self, operand: Operand) -> str:
        if isinstance(operand, Const):
            return scalars.literal(self._support, operand)
        return self._texts[operand]

    def bare(self, operand: Operand) -> str:
        """An operand's text, for a place where nothing binds tighter than it."""
        text = self.operand(operand)
        return text[1:-1] if operand in self._enclosed else text

    def scope(self, scope: Scope) -> None:
        used_here = {arg for instruction in scope.instructions for arg in instruction.args}
        for instruction in scope.instructions:
            if isinstance(instruction, ir.Compute):
                self._compute(instruction, instruction in used_here)
            elif isinstance(instruction, ir.Component):
                self._texts[instruction] = self._component(instruction)
            elif isinstance(instruction, ir.Load) and not instruction.memory.is_writable:
                self._pure(instruction, self._value(instruction), instruction in used_here)
            elif isinstance(instruction, Temp):
                self._let(instruction, self._value(instruction))
            else:
                self._effect(instruction)

    def _let(self, temp: Temp, text: str) -> None:
        name = self._texts[temp] = self._names.fresh(temp.name)
        self.lines.append(f"{self._indent}let {name} = {text};")

    def _compute(self, temp: ir.Compute, is_used_here: bool) -> None:
        texts, prim = self._texts, temp.prim
        args = [arg if isinstance(arg, Const) else texts[arg] for arg in temp.args]
        operand = temp.args[1 if prim == "select" else 0].scalar
        text = scalars.expression(self._support, prim, args, operand, temp.scalar)
        self._pure(temp, text, is_used_here)

    def _pure(self, temp: Temp, text: str, is_used_here: bool) -> None:
        if temp.uses > 1 or not is_used_here or temp.name or len(text) > _LONGEST_INLINED:
            self._let(temp, text)
        elif _is_primary(text):
            self._texts[temp] = text
        else:
            self._texts[temp] = f"({text})"
            self._enclosed.add(temp)

    def _component(self, temp: ir.Component) -> str:
        whole, position = temp.args[0], temp.position
        text = self.operand(whole)
        match whole:
            case ir.LoadQuad():
                return self._arrays[whole.memory].component(text, position)
            case ir.CallFunction():
                return text if len(whole.function.results) == 1 else f"{text}.m{position}"
            case ir.CallExtern():
                type_ = whole.extern.result_type
                places = np.unravel_index(position, (*type_.lengths, *type_.axes))
                return text + "".join(f"[{place}]" for place in places)
        return f"{text}.{COMPONENTS[position]}"

    def _value(self, temp: Temp) -> str:
        args = [self.bare(arg) for arg in temp.args]
        match temp:
            case ir.Load():
                return self._arrays[temp.memory].load(args[0])
            case ir.LoadQuad():
                return self._arrays[temp.memory].load_quad(self.operand(temp.args[0]))
            case ir.Pack():
                return f"vec4({', '.join(args)})"
            case ir.AddProducts():
                products = [" * ".join(map(self.operand, term)) for term in temp.terms]
                return " + ".join([self.operand(temp.args[0]), *products])
            case ir.ReadVariable():
                temp.name = temp.name or temp.variable.name
                return self._texts[temp.variable]
            case ir.Input():
                return self._inputs[temp.source]
            case ir.GroupId():
                temp.name = "group"
                return "i32(wyn_group.x)"
            case ir.MemberId():
                temp.name = "member"
                return "i32(wyn_member)"
            case ir.ReadSlot():
                return self._state(temp.scalar).load(self._slot(temp.args[0], temp.scalar))
            case ir.HasFailed():
                self._module.needs_faults = True
                return "wyn_fault != 0i"
            case ir.AnyFault():
                return "atomicLoad(&wyn_state[0]) != 0u"
            case ir.Broadcast():
                shared = self._module.broadcast_variable(temp.scalar)
                self.line(f"if wyn_member == 0u {{ {shared} = {args[0]}; }}")
                return f"workgroupUniformLoad(&{shared})"
            case ir.CallFunction():
                return f"{self._module.function(temp.function)}({', '.join(args)})"
            case ir.CallExtern():
                left = iter(args)
                values = [self._grouped(each, left)[1] for each in temp.extern.parameter_types]
                return f"{temp.extern.name}({', '.join(values)})"
            case ir.FromWord():
                return scalars.from_words(self._support, temp.scalar, args)
            case ir.LoadWord():
                return self._words(temp.memory).load_word(args[0])
            case ir.FetchAdd():
                return f"atomicAdd(&{self._arrays[temp.memory].name}[{args[0]}], {args[1]})"
            case ir.Exchange():
                array = self._arrays[temp.memory]
                assert isinstance(array, Words | AtomicFloats)
                return array.exchange(args[0], self.operand(temp.args[1]))
            case ir.SubgroupReduce(prim="min" | "max") if temp.scalar.is_float:
                return self._support.use(f"wyn_subgroup_{temp.prim}_f32") + f"({args[0]})"
            case ir.SubgroupReduce():
                return f"subgroup{temp.prim.title()}({args[0]})"
            case ir.SubgroupId():
                return "i32(wyn_subgroup)"
            case ir.SubgroupCount():
                return "i32(wyn_subgroups)"
            case ir.CompareExchange():
                new = self.operand(temp.args[2])
                return self._words(temp.memory).compare_exchange(args[0], args[1], new)
        raise InternalError(f"cannot print {type(temp).__name__}")

    def _state(self, scalar: Scalar) -> Words:
        return Words(self._support, "wyn_state", scalar, None, is_atomic=True)

    def _slot(self, word: Operand, scalar: Scalar) -> str:
        """Where a word is in the state buffer, seen as an array of `scalar`."""
        return self.operand(word) + (" / 2i" if scalar.words == 2 else "")

    def _words(self, memory: Memory) -> Words:
        array = self._arrays[memory]
        assert isinstance(array, Words)
        return array

    def _grouped(self, type_: WgslType, scalars_left: Iterator[str]) -> tuple[str, str]:
        """The name of a type, and the value of it that an extern's next arguments make up."""
        if type_.lengths:
            inner = replace(type_, lengths=type_.lengths[1:])
            names, parts = zip(
                *(self._grouped(inner, scalars_left) for _ in range(type_.lengths[0])), strict=True
            )
            name = f"array<{names[0]}, {len(parts)}>"
            return name, f"{name}({', '.join(parts)})"
        name, listed = (
            scalars.type_name(self._support, type_.scalar),
            ", ".join(islice(scalars_left, type_.count)),
        )
        if not type_.axes:
            return name, listed
        name = f"{'vec' if len(type_.axes) == 1 else 'mat'}{'x'.join(map(str, type_.axes))}<{name}>"
        return name, f"{name}({listed})"

    def _effect(self, effect: Instruction) -> None:
        args = effect.args
        match effect:
            case ir.Assign(declares=True):
                name = self._texts[effect.variable] = self._names.fresh(effect.variable.name or "v")
                self.line(f"var {name} = {self.bare(args[0])};")
            case ir.Assign():
                self.line(f"{self._texts[effect.variable]} = {self.bare(args[0])};")
            case ir.AtomicUpdate():
                address, value = self.bare(args[0]), self.operand(args[1])
                self.line(self._words(effect.memory).update(effect.prim, address, value))
            case ir.Store():
                self._store(effect)
            case ir.WriteSlot():
                address = self._slot(args[0], args[1].scalar)
                for line in self._state(args[1].scalar).store(address, self.operand(args[1])):
                    self.line(line)
            case ir.Require():
                self._require(effect)
            case ir.Branch():
                self._branch(effect)
            case ir.For():
                self._counted(effect)
            case ir.Repeat():
                self._block("loop {", effect.body)
                self.line("}")
            case ir.BreakUnless():
                self.line(f"if !{self.operand(args[0])} {{ break; }}")
            case ir.Barrier():
                if self._fences_buffers:
                    self.line("storageBarrier();")
                self.line("workgroupBarrier();")
            case ir.CheckLoops():
                self.line(f"wyn_check_loops({self._params}.two, {self.bare(args[0])});")
            case ir.ReportFault():
                self._module.needs_faults = True
                self.line(f"wyn_report({self._params}.token, {self.bare(args[0])});")
            case _:
                raise InternalError(f"cannot print {type(effect).__name__}")

    def _counted(self, loop: ir.For) -> None:
        name = self._texts[loop.counter] = self._names.fresh(loop.counter.name or "i")
        start, stop = self.bare(loop.args[0]), self.operand(loop.args[1])
        if all(isinstance(bound, Const) for bound in loop.args):
            self._block(f"for (var {name} = {start}; {name} < {stop}; {name}++) {{", loop.body)
            self.line("}")
            return
        # With its test at the top, lavapipe runs a loop's body once more with every thread masked.
        self.line(f"var {name} = {start};")
        self._block(f"if {name} < {stop} {{ loop {{", loop.body)
        self.line(f"{INDENT}continuing {{ {name}++; break if {name} >= {stop}; }}")
        self.line("} }")

    def _branch(self, branch: ir.Branch) -> None:
        (condition,) = branch.args
        self._block(f"if {self.bare(condition)} {{", branch.then)
        if branch.otherwise is not None and branch.otherwise.instructions:
            self._elses += 1
            if self._elses <= _MOST_ELSES:
                self._block("} else {", branch.otherwise)
            else:
                self.line("}")
                self._block(f"if !{self.operand(condition)} {{", branch.otherwise)
        self.line("}")

    def _store(self, store: ir.Store) -> None:
        array, (address, *values) = self._arrays[store.memory], store.args
        texts = [*map(self.operand if isinstance(array, Words) else self.bare, values)]
        if len(values) == 1:
            lines = array.store(self.bare(address), texts[0])
        else:
            lines = array.store_quad(self.operand(address), texts)
        for line in lines:
            self.line(line)

    def _require(self, require: ir.Require) -> None:
        self._module.needs_faults = True
        condition, fault, *args = require.args
        words = [scalars.to_words(self._support, arg.scalar, self.operand(arg)) for arg in args]
        words += [["0u"]] * (3 - len(words))
        halves = [[own[0] for own in words]]
        if any(len(own) > 1 for own in words):
            halves.append([own[1] if len(own) > 1 else "0u" for own in words])
        vectors = ", ".join(f"vec3({', '.join(half)})" for half in halves)
        name = "wyn_check_wide" if len(halves) > 1 else "wyn_check"
        self.line(f"{name}({self.bare(condition)}, {self.bare(fault)}, {vectors});")

    def _block(self, opening: str, scope: Scope) -> None:
        self.line(opening)
        self._indent += INDENT
        self.scope(scope)
        self._indent = self._indent[: -len(INDENT)]
