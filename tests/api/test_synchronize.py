"""`wyn.synchronize()` returns only once the device has finished."""

import numpy as np

import wyn
from wyn.runtime import open_sessions


def test_synchronize_waits_for_a_kernel_that_cannot_fault():
    program = wyn.compile("entry main(xs: []f32) []f32 = map(|x| sin(exp(x)), xs)", backend="gpu")
    xs = wyn.to_device(np.ones(1 << 22, np.float32))
    result = program.main(xs)
    promises = [
        session.commands.queue.on_submitted_work_done_async() for session in open_sessions()
    ]
    wyn.synchronize()
    assert promises and all(promise._state != "pending" for promise in promises)
    np.testing.assert_allclose(np.asarray(result), np.sin(np.e), rtol=1e-3)
