"""The verifiers of scheduled MIR and of kernels refuse what a faulty pass could give."""

from dataclasses import replace
from pathlib import Path

import pytest

from wyn.base.source import Source
from wyn.driver import pipeline
from wyn.driver.back_end import BackEnd
from wyn.errors import InternalError
from wyn.kernels import ir, verifier
from wyn.kernels.printer import fingerprint
from wyn.mir.values import i32
from wyn.schedule import verifier as schedule_verifier
from wyn.schedule.launch import Launch
from wyn.target import Target

SOURCE = "entry main(xs: []f32, k: f32) []f32 = map(|x| x * k + {}, xs)"


def checked(constant="1.0"):
    return pipeline.load(Source("test", SOURCE.format(constant)), Path())


def kernel_of(program):
    back_end = BackEnd(Target(), ())
    back_end.add("main", pipeline.schedule(program, "main", Target()), program.entries["main"])
    (kernel,) = back_end.kernel_set.kernels.values()
    return kernel


def instructions(scope):
    for instruction in scope.instructions:
        yield instruction
        for inner in instruction.scopes():
            yield from instructions(inner)


def first(kernel, kind):
    return next(each for each in instructions(kernel.body) if isinstance(each, kind))


DAMAGE = {
    "not in scope": lambda kernel: kernel.body.instructions.reverse(),
    "nothing passes": lambda kernel: kernel.uniforms.clear(),
    "no binding": lambda kernel: kernel.bindings.clear(),
    "read-only": lambda kernel: setattr(first(kernel, ir.Store).memory, "is_writable", False),
    "another type": lambda kernel: setattr(first(kernel, ir.Store), "args", (i32(0), i32(1))),
    "is no bool": lambda kernel: setattr(first(kernel, ir.Branch), "args", (i32(0),)),
    "twice": lambda kernel: kernel.body.instructions.append(kernel.body.instructions[0]),
}


@pytest.mark.parametrize("problem", DAMAGE)
def test_a_damaged_kernel_is_refused(problem):
    kernel = kernel_of(checked())
    DAMAGE[problem](kernel)
    with pytest.raises(InternalError, match=problem):
        verifier.verify("main", kernel)


def test_only_equal_code_has_one_fingerprint():
    one, again, other = (fingerprint(kernel_of(checked(c))) for c in ("1.0", "1.0", "1.0000001"))
    assert one == again != other


def test_a_schedule_has_no_array_work_outside_its_launches():
    with pytest.raises(InternalError, match="outside a launch"):
        schedule_verifier.verify(pipeline.run_passes(checked(), "main"))


def test_a_launch_writes_what_its_results_hold():
    function = pipeline.schedule(checked(), "main", Target()).function
    launch = next(s.op for s in function.body.walk() if isinstance(s.op, Launch))
    launch.writes = (replace(launch.writes[0], indices=()),)
    with pytest.raises(InternalError, match="writes and the body differ"):
        schedule_verifier.verify(function)
