"""What scheduled MIR obeys, beyond the rules of all MIR."""

from __future__ import annotations

from wyn.base.scalars import BOOL, I32
from wyn.errors import InternalError
from wyn.mir import verifier
from wyn.mir.nodes import Block, Function, Loop, Par, Statement, Update
from wyn.mir.queries import calls_procedure, reachable
from wyn.schedule.launch import Empty, Launch, Write


def verify(entry: Function) -> None:
    """Raise `InternalError` at the first broken rule, here or in a function that it calls."""
    verifier.verify(entry)
    for function in reachable(entry):
        if function is entry or function.traits.is_procedure:
            _host_code(function.body)


def _require(holds: object, rule: str, statement: Statement) -> None:
    if not holds:
        raise InternalError(f"invalid schedule: {rule}", statement.site.span)


def _host_code(block: Block) -> None:
    for statement in block.statements:
        op = statement.op
        _require(not isinstance(op, Par | Update), "array work is outside a launch", statement)
        _require(not (isinstance(op, Loop) and op.rows), "a host loop has rows", statement)
        if isinstance(op, Launch):
            _launch(statement, op)
        else:
            for inner in op.blocks():
                _host_code(inner)


def _launch(statement: Statement, launch: Launch) -> None:
    results = statement.results
    for inner in launch.body.walk():
        is_host_code = isinstance(inner.op, Launch | Empty) or calls_procedure(inner)
        _require(not is_host_code, "host code is inside a launch", inner)
    taken = len(launch.space) + len(launch.working)
    _require(len(launch.body.params) == taken, "a launch's body takes other values", statement)
    _require(len(launch.inits) == len(results), "a result has no start", statement)
    for init, result in zip(launch.inits, results, strict=True):
        _require(init is None or init.type is result.type, "a start has another type", statement)
    atoms = tuple(atom for write in launch.writes for atom in write.atoms())
    _require(atoms == launch.body.results, "the writes and the body differ", statement)
    for write in launch.writes:
        _require(_suits(write, statement), "a write does not suit its result", statement)


def _suits(write: Write, statement: Statement) -> bool:
    result, value = statement.results[write.result], write.value
    return (
        value.scalar is result.scalar
        and len(write.indices) + len(value.shape) == len(result.shape)
        and all(index.scalar is I32 for index in write.indices)
        and (write.guard is None or write.guard.scalar is BOOL)
    )
