"""Assembles kernels, the functions that they call and their declarations into one shader."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from wyn.base.scalars import Scalar, storage_words
from wyn.base.source import Source
from wyn.kernels import ir
from wyn.kernels.bindings import Binding
from wyn.kernels.ir import Memory, Space
from wyn.kernels.kernel import Kernel
from wyn.kernels.names import Names
from wyn.kernels.usage import Usage
from wyn.mir.values import Var
from wyn.targets.wgsl import faults, scalars
from wyn.targets.wgsl.body import INDENT, BodyWriter
from wyn.targets.wgsl.memory import (
    Array,
    AtomicFloats,
    PairedBuffer,
    ScalarBuffer,
    VectorBuffer,
    Words,
)
from wyn.targets.wgsl.support import Support

_FIRST_BUFFER_BINDING = 2
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DIRECTIVE = re.compile(r"^\s*((?:enable|requires|diagnostic)\b[^;]*;)", re.MULTILINE)


class Links:
    """The WGSL files that hold the bodies of externs."""

    def __init__(self, files: Sequence[Source]) -> None:
        self.texts = [_COMMENT.sub("", file.text) for file in files]
        self.words = {word for text in self.texts for word in re.findall(r"\w+", text)}

    def defines(self, name: str) -> bool:
        return any(re.search(rf"\bfn\s+{re.escape(name)}\s*\(", text) for text in self.texts)


def print_shader(
    kernels: Mapping[str, Kernel], links: Links, *, pairs_words: bool
) -> tuple[str, list[str]]:
    """The shader, and the optional features that it needs."""
    module = Shader(links, Names([*links.words, *kernels]), pairs_words=pairs_words)
    for name, kernel in kernels.items():
        module.add_kernel(name, kernel)
    return module.text(), sorted(module.support.features)


class Shader:
    def __init__(self, links: Links, names: Names, *, pairs_words: bool) -> None:
        self._linked, self.names, self._pairs_words = links.texts, names, pairs_words
        self.support = Support()
        self.needs_faults = False
        self._structs: dict[str, str] = {}  # by their members
        self._functions: dict[ir.Function, str] = {}
        self._broadcasts: dict[Scalar, str] = {}
        self._shared_parts: list[str] = []
        self._kernel_parts: list[str] = []

    def text(self) -> str:
        directives = {d for text in self._linked for d in _DIRECTIVE.findall(text)}
        directives.update(self.support.directives().splitlines())
        parts = [
            "".join(f"{directive}\n" for directive in sorted(directives)),
            *(f"struct {name} {{\n{members}}}\n" for members, name in self._structs.items()),
            faults.STATE,
            *self._shared_parts,
            *self._kernel_parts,
            faults.FUNCTIONS if self.needs_faults else "",
            self.support.text(),
            *(_DIRECTIVE.sub("", text) for text in self._linked),
        ]
        return "\n".join(part for part in parts if part)

    def _struct(self, hint: str, members: Sequence[tuple[str, str]]) -> str:
        """One structure is one type, however many kernels and functions use it."""
        text = "".join(f"{INDENT}{name}: {type_},\n" for name, type_ in members)
        if text not in self._structs:
            self._structs[text] = self.names.fresh(hint)
        return self._structs[text]

    def broadcast_variable(self, scalar: Scalar) -> str:
        if scalar not in self._broadcasts:
            name = self._broadcasts[scalar] = self.names.fresh("broadcast")
            self._shared_parts.append(f"var<workgroup> {name}: {self._type(scalar)};\n")
        return self._broadcasts[scalar]

    def _type(self, scalar: Scalar) -> str:
        return scalars.type_name(self.support, scalar)

    def function(self, function: ir.Function) -> str:
        if function in self._functions:
            return self._functions[function]
        name = self._functions[function] = self.names.fresh(function.name)
        names = Names(outer=self.names)
        params = {param.source: names.fresh(param.name or "arg") for param in function.params}
        writer = BodyWriter(self, names, {}, params)
        writer.scope(function.body)
        types = [self._type(result.scalar) for result in function.results]
        result, value = types[0], ", ".join(map(writer.bare, function.results))
        if len(types) > 1:
            result = self._struct("Results", [(f"m{k}", type_) for k, type_ in enumerate(types)])
            value = f"{result}({value})"
        writer.line(f"return {value};")
        listed = ", ".join(f"{text}: {self._type(var.scalar)}" for var, text in params.items())
        lines = [f"fn {name}({listed}) -> {result} {{", *writer.lines, "}\n"]
        self._shared_parts.append("\n".join(lines))
        return name

    def add_kernel(self, name: str, kernel: Kernel) -> None:
        params = self.names.fresh("params")
        struct, inputs = self._uniforms(kernel.uniforms, params)
        head = [f"// {kernel.comment}", f"@group(0) @binding(0) var<uniform> {params}: {struct};"]
        arrays: dict[Memory, Array] = {}
        for number, binding in enumerate(kernel.bindings, _FIRST_BUFFER_BINDING):
            declaration = self._bind(binding, kernel.usage, inputs, arrays)
            head.append(f"@group(0) @binding({number}) {declaration}")
        writer = BodyWriter(
            self, Names(outer=self.names), arrays, inputs, params, kernel.usage.rereads_buffers
        )
        for memory in kernel.usage.memories:
            if memory.space is Space.PRIVATE:
                writer.line(self._declare(memory, arrays))
            elif memory.space is not Space.BUFFER:
                head.append(self._declare(memory, arrays))
        writer.scope(kernel.body)
        signature = [
            f"\n@compute @workgroup_size({kernel.threads})",
            f"fn {name}(",
            f"{INDENT}@builtin(workgroup_id) wyn_group: vec3<u32>,",
            f"{INDENT}@builtin(local_invocation_index) wyn_member: u32,",
        ]
        if kernel.usage.has_subgroups:
            self.support.features.add("subgroup")
            signature.append(f"{INDENT}@builtin(subgroup_id) wyn_subgroup: u32,")
            signature.append(f"{INDENT}@builtin(num_subgroups) wyn_subgroups: u32,")
        self._kernel_parts.append("\n".join([*head, *signature, ") {", *writer.lines, "}\n"]))

    def _uniforms(self, uniforms: Sequence[Var], params: str) -> tuple[str, dict[Var, str]]:
        """The struct of a kernel's uniforms, and the expression that reads each."""
        names, members = Names(), [("token", "u32"), ("two", "u32")]
        inputs = {}
        for var in uniforms:
            fields = [names.fresh(var.name or "value") for _ in range(var.scalar.words)]
            reads = [f"{params}.{field}" for field in fields]
            if len(fields) == 1:
                members.append((fields[0], scalars.storage_type(self.support, var.scalar)))
                inputs[var] = scalars.from_storage(self.support, var.scalar, reads[0])
            else:
                members += [(field, "u32") for field in fields]
                inputs[var] = scalars.from_words(self.support, var.scalar, reads)
        return self._struct("Params", members), inputs

    def _bind(
        self, binding: Binding, usage: Usage, inputs: dict[Var, str], arrays: dict[Memory, Array]
    ) -> str:
        first = binding.members[0]
        name = self.names.fresh("packed" if binding.is_packed else first.name)
        if first.holds_floats:
            element, arrays[first] = "atomic<f32>", AtomicFloats(self.support, name, first.scalar)
            self.support.features.add("float32-atomic")
        elif binding.is_packed or binding.is_atomic:
            element = "atomic<u32>" if binding.is_atomic else "u32"
            bases: list[str | None] = [*map(inputs.get, binding.offsets)] or [None]
            for memory, base in zip(binding.members, bases, strict=True):
                arrays[memory] = Words(self.support, name, memory.scalar, base, binding.is_atomic)
        else:
            element = scalars.storage_type(self.support, first.scalar)
            kind = ScalarBuffer
            if usage.is_vectorized(first) and self._pairs_words:
                kind, element = PairedBuffer, "vec2<u64>"
                self.support.features.add("int64")
            elif usage.is_vectorized(first):
                kind, element = VectorBuffer, f"vec4<{element}>"
            arrays[first] = kind(self.support, name, first.scalar)
        access = "read_write" if binding.is_writable else "read"
        return f"var<storage, {access}> {name}: array<{element}>;"

    def _declare(self, memory: Memory, arrays: dict[Memory, Array]) -> str:
        name, element = self.names.fresh(memory.name), self._type(memory.scalar)
        arrays[memory] = Array(self.support, name, memory.scalar)
        if memory.is_atomic:
            arrays[memory] = Words(self.support, name, memory.scalar, None, is_atomic=True)
            element = "atomic<u32>"
        type_ = f"array<{element}, {memory.length}>"
        if memory.space is not Space.TABLE:
            return f"var{'<workgroup>' if memory.space is Space.WORKGROUP else ''} {name}: {type_};"
        # Stored as words, because an infinity cannot be written in a constant.
        arrays[memory] = Words(self.support, name, memory.scalar, None, is_atomic=False)
        words = storage_words(memory.scalar, [constant.value for constant in memory.data])
        return f"const {name} = array({', '.join(f'{word:#x}u' for word in words)});"
