"""Feeds damaged text to the parsers. Any outcome will do but a crash or an error with no place."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import hypothesis
from hypothesis import strategies as st

import wyn
from fuzzing.judge import Fault, fault_of
from wyn.base.scalars import BOOL, F32, I32, I64, U8
from wyn.base.signature import Array, Record, Sum, Tuple, Type, Vector
from wyn.base.source import Source
from wyn.data.fitting import fit
from wyn.data.literals import parse_value
from wyn.driver import pipeline

_VALUES: list[tuple[str, Type]] = [
    ("[[1, -2, 0x1F], [4i32, 1_000, 0b11]]", Array("n", Array("m", I32))),
    ("{w = [1.0, 2.5e-3, -f32.inf], b = .5}", Record((("b", F32), ("w", Array("n", F32))))),
    ('[{"a": true, "b": [1, 2]}]', Array("n", Record((("a", BOOL), ("b", Vector(2, U8)))))),
    ("[#some(1, 2.0), #none]", Array("n", Sum((("none", ()), ("some", (I64, F32)))))),
    ("(@[1, 2, 3], replicate(0, [1u8]))", Tuple((Vector(3, F32), Array("n", Array("m", U8))))),
]
_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
_INTRUDERS = (
    *"()[]{}|,.:=#@_-*<>?\"'`\\\n\t\0\r\ufeffé٣\U0001f600",
    *("let ", " in ", " if ", " else ", "loop ", " with ", "match ", " case ", "def ", "entry "),
    *("..", "->", "--", "???", "#[", ":>", "0x", "1e999", "1.", "256u8", "-0", "i32", "f32", "xs"),
    *("9" * 5000, "[" * 300, "(" * 300, "true", "null", "NaN", "2147483648", "()", "[]"),
)


@dataclass(frozen=True, slots=True)
class Mutant:
    """A program, or a value of `type`."""

    text: str
    type: Type | None = None


@st.composite
def mutants(draw: st.DrawFn, programs: Sequence[str]) -> Mutant:
    sources = [(program, None) for program in programs]
    text, type_ = draw(st.sampled_from(_VALUES) | st.sampled_from(sources))
    tokens, random = _TOKEN.findall(text), draw(st.randoms(use_true_random=True))
    for _ in range(draw(st.integers(1, 3))):
        start = random.randrange(len(tokens) + 1)
        stop = start + random.choice([0, 1, 1, 1, 1, 4, len(tokens)])
        words = [token for token in tokens if token.isalnum()]
        tokens[start:stop] = [random.choice(random.choice([[""], _INTRUDERS, words or [""]]))]
    return Mutant("".join(tokens), type_)


def judge_mutant(mutant: Mutant) -> Fault | None:
    source = Source("<mutant>", mutant.text)
    try:
        if mutant.type is not None:
            fit(mutant.type, parse_value(source), "value")
        else:
            program = pipeline.load(source, Path())
            for entry in program.entries:
                pipeline.mir_for_interpreter(program, entry)
    except Exception as error:
        is_located = isinstance(error, wyn.CompileError) and error.location is not None
        if not ((is_located or isinstance(error, wyn.ArgumentError)) and str(error)):
            return fault_of(error, "parser")
    return None


def draw_many(strategy: st.SearchStrategy[Mutant], count: int, seed: int) -> list[Mutant]:
    """The same seed gives the same examples."""
    drawn: list[Mutant] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count + 1,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        database=None,
        deadline=None,
    )
    @hypothesis.given(strategy)
    def collect(example: Mutant) -> None:
        drawn.append(example)

    collect()
    return drawn[1:]  # the first is the same for every seed
