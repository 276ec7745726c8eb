from mir_samples import SAMPLES, at_depth, collect, function_of, odd_ones, over_vector, plus

from wyn.base.scalars import F32
from wyn.mir.nodes import Op, Reduce
from wyn.mir.printer import format_function
from wyn.mir.values import Var, const

EXPECTED = """\
def main(n: i32, xs: [n]i32):
  %0: [?size]i32 = call main.1(n, xs)
  %1: i32 = par(size) reduce |i: i32|:
    %2: i32 = %0[i]
    reduce %2 from (0) by commutative |%3: i32, %4: i32|:
      %5: i32 = add(%3, %4)
      yield %5
  return %1

def main.1(n: i32, xs: [n]i32):
  %0: [?size]i32 = par(n) filter |i: i32|:
    %1: i32 = xs[i]
    %2: i32 = mod(%1, 2)
    %3: bool = eq(%2, 1)
    filter %1 if %3
  return %0
"""


def test_shapes_outputs_and_callees_are_shown():
    callee = over_vector(lambda b, xs: [odd_ones(b, xs)])
    main = over_vector(lambda b, xs: collect(b, *b.call(callee, [*xs.shape, xs]), Reduce, plus(b)))
    assert format_function(main) == EXPECTED


def test_text_does_not_depend_on_the_run():
    for body in SAMPLES.values():
        assert format_function(at_depth(body, 1)) == format_function(at_depth(body, 1))


def test_an_unknown_operation_shows_its_operands():
    class Private(Op):
        def operands(self):
            return (const(F32, 0.1),)

    function = function_of(lambda b: b.emit(Private(), [Var(F32, name="y")]))
    assert "y: f32 = private(0.1f32)" in format_function(function)
