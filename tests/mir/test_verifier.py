import pytest
from mir_samples import function_of, odd_ones, over_vector

from wyn.base.scalars import F32, I32
from wyn.errors import InternalError
from wyn.mir.nodes import Check, Index, Prim
from wyn.mir.values import ONE, TRUE, Var, const
from wyn.mir.verifier import verify


def valid():
    def body(b, xs):
        doubled = b.map(xs.shape[0], lambda i: [b.add(b.index(xs, i), i)], "map")
        looped = b.loop(xs.shape[0], doubled, lambda i, carries: [b.update(carries[0], [i], i)])
        return [odd_ones(b, looped[0])]

    function = over_vector(body)
    verify(function)
    return function, *function.body.statements


def leak_the_index(function, mapping, loop, filtering):
    function.body.results = (mapping.op.index,)


def use_before_definition(function, mapping, loop, filtering):
    function.body.statements.reverse()


def repeat_a_statement(function, mapping, loop, filtering):
    function.body.statements.append(mapping)


def forget_a_definition(function, mapping, loop, filtering):
    loop.results[0].definition = mapping


def mix_types(function, mapping, loop, filtering):
    mapping.op.body.statements[-1].op = Prim("add", (ONE, const(F32, 1)))


def index_too_deeply(function, mapping, loop, filtering):
    read = mapping.op.body.statements[0]
    read.op = Index(read.op.array, (ONE, ONE))


def stack_something_else(function, mapping, loop, filtering):
    mapping.op.outputs[0].values = (mapping.op.index,)


def give_a_wrong_size(function, mapping, loop, filtering):
    loop.results[0].shape = (ONE,)


def forget_an_implicit_size(function, mapping, loop, filtering):
    filtering.sizes = ()


FAULTS = {
    leak_the_index: "not in scope",
    use_before_definition: "not in scope",
    repeat_a_statement: "bound twice",
    forget_a_definition: "does not point at its definition",
    mix_types: "expected one i32",
    index_too_deeply: "2 indices do not suit",
    stack_something_else: "outputs and body differ",
    give_a_wrong_size: "wrong shape",
    forget_an_implicit_size: "not in scope",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named(fault):
    function, *statements = valid()
    fault(function, *statements)
    with pytest.raises(InternalError, match=FAULTS[fault]):
        verify(function)


def test_called_functions_are_verified():
    callee = function_of(lambda b, x: b.emit(Check(TRUE, "{}", ()), []), Var(I32), name="callee")
    with pytest.raises(InternalError, match="`callee`, at Check"):
        verify(function_of(lambda b: b.call(callee, [ONE])))
