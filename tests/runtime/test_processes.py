"""What only a whole process can show: signals, forks, a lost device and a missing one."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

PREAMBLE = """
import os, signal, sys, threading
from pathlib import Path
import numpy as np, pytest, handwritten, wyn
xs = np.int32([1, 2, 3])
program = handwritten.load(Path.cwd())
"""


@pytest.fixture
def run(tmp_path):
    def run(script, preamble=PREAMBLE, **variables):
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)} | variables
        command = [sys.executable, "-W", "ignore", "-c", preamble + textwrap.dedent(script)]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done.stderr

    return run


def test_importing_wyn_and_its_front_end_is_light(run):
    script = """
        import sys, wyn, wyn.front.program
        assert not {"wgpu", "wyn.driver.pipeline", "wyn.runtime"} & set(sys.modules)
    """
    assert run(script, preamble="") == ""


def test_ctrl_c_stops_a_long_run_and_the_next_call_works(run):
    script = """
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        assert list(program.add(xs, 1)) == [2, 3, 4]
        for delay in (0.2, 0.05, 0.013):
            for entry in (program.count, program.until, program.digits):
                with pytest.raises(KeyboardInterrupt):
                    threading.Timer(delay, signal.raise_signal, [signal.SIGINT]).start()
                    entry(np.zeros(50_000, np.int32), 2**31 - 1)
                assert list(program.offset(xs, 1)) == [3, 4, 5]
        assert wyn.runtime.memory_statistics().bytes_in_use == 0
    """
    assert run(script) == ""


def test_a_lost_device_is_an_error_and_the_next_call_recovers(run):
    script = """
        from wyn.runtime import device
        for use in (lambda: program.add(xs, 1), lambda: program.add(old, 1), lambda: np.array(old)):
            old = program.add(wyn.to_device(xs), 1)
            wyn.synchronize()
            device.session().device.destroy()
            with pytest.raises(wyn.DeviceError, match="lost"):
                use()
            assert list(program.add(xs, 1)) == [2, 3, 4]
            with pytest.raises(wyn.DeviceError, match="lost"):
                np.asarray(old)
        program.offset(wyn.to_device(xs), 1)
        device.session().device.destroy()
        with pytest.raises(wyn.DeviceError, match="lost"):
            wyn.synchronize()
        assert list(program.add(xs, 1)) == [2, 3, 4]
    """
    run(script)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_gets_advice(run):
    script = """
        program.add(xs, 1)
        if not os.fork():
            with pytest.raises(wyn.DeviceError, match="spawn"):
                program.add(xs, 1)
            os._exit(0)
        assert os.wait()[1] == 0
        assert list(program.add(xs, 1)) == [2, 3, 4]
    """
    assert run(script) == ""


def test_with_no_adapter_only_the_default_back_end_falls_back(run):
    script = """
        import wgpu.backends.wgpu_native
        wgpu.gpu.enumerate_adapters_sync = lambda: []
        source = "entry main(xs: []i32) []i32 = map((+ 1), xs)"
        for move in (np.asarray, wyn.to_device):
            assert list(np.asarray(wyn.compile(source).main(move(xs)))) == [2, 3, 4]
        with pytest.raises(wyn.DeviceError, match="mesa-vulkan-drivers"):
            wyn.compile(source, backend="gpu").main(xs)
    """
    (line,) = run(script, WYN_ADAPTER="").splitlines()
    assert "natively" in line
