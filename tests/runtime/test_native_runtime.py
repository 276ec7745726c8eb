"""What the cpu back end promises beyond right answers: memory, threads, processes and defaults."""

import os
import pickle
import subprocess
import sys
import textwrap
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import wyn
from wyn.runtime import memory_statistics, release_memory

DOUBLE = "entry main(xs: []f32) []f32 = map((* 2.0), xs)"


def native(source):
    return wyn.compile(source, "cpu").main


def script(text, **environment):
    kept = {k: v for k, v in os.environ.items() if k not in ("WYN_SCHEDULE", "WYN_ADAPTER")}
    command = [sys.executable, "-c", textwrap.dedent(text)]
    return subprocess.run(
        command, env=kept | environment, capture_output=True, text=True, timeout=100
    )


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "float16", "float32", "float64"])
def test_arguments_and_results_are_not_copied(dtype):
    name = "bool" if dtype == "bool" else f"{dtype[0]}{8 * np.dtype(dtype).itemsize}"
    entry, xs = native(f"entry main(xs: []{name}) []{name} = reverse(xs)"), np.ones(1 << 22, dtype)
    xs[0] = 0
    entry(xs)
    before = memory_statistics(reset_peak=True).bytes_in_use
    tracemalloc.start()
    result = entry(xs)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < xs.nbytes / 8 and memory_statistics().peak_bytes - before == xs.nbytes
    assert result.dtype == xs.dtype and np.array_equal(result, xs[::-1])
    del result
    assert memory_statistics().bytes_in_use == before
    release_memory()
    assert memory_statistics().idle_bytes == 0


def test_results_share_memory_with_nothing():
    entry = native("""
        entry main(xs: []i32) ([]i32, []i32, []i32, []i32) =
          let ys = map((+ 1), xs) in (xs, ys, ys, xs with [0] = 9)
    """)
    xs = np.arange(3, dtype=np.int32)
    results = entry(xs)
    for result in results:
        result += 10
    assert xs.tolist() == [0, 1, 2]
    assert [r.tolist() for r in results] == [[10, 11, 12], [11, 12, 13], [11, 12, 13], [19, 11, 12]]


def test_strided_misaligned_and_read_only_arguments():
    entry, xs = native(DOUBLE), np.arange(40, dtype=np.float32)
    misaligned = np.frombuffer(b"\0" + xs.tobytes(), np.float32, offset=1)
    for given in (xs[::3], xs[::-1], misaligned, np.broadcast_to(xs[5], 7), xs[:0]):
        assert np.array_equal(entry(given), 2 * given)


@pytest.mark.parametrize("index", [-(2**31), -1, 1000, 2**31 - 1])
def test_a_bad_index_is_an_error_at_the_first_element_that_has_one(index):
    entry = native("entry main(xs: []f32, ks: []i32) []f32 =\n  map(|k| xs[k], ks)")
    ks = np.zeros(1 << 20, np.int32)
    ks[[300_000, 900_000]] = index, 5000
    before = memory_statistics().bytes_in_use
    with pytest.raises(wyn.RunError, match=f"index {index} ") as caught:
        entry(np.ones(1000, np.float32), ks)
    assert caught.value.line == 2 and memory_statistics().bytes_in_use == before


def test_results_have_the_same_bits_on_every_call_and_from_every_thread(rng):
    entry = native("""
        entry main(ks: []i32, xs: []f32) (f32, []f32, []f32, []f32) =
          (sum(xs), cumsum(xs), hist(replicate(7, 0.0), (+), 0.0, ks, xs),
           scatter(replicate(7, 0.0), ks, xs))
    """)
    args = rng.integers(0, 7, 300_000, np.int32), rng.standard_normal(300_000, np.float32)
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda _: pickle.dumps(entry(*args)), range(24)))
    assert len(set(results)) == 1
    np.testing.assert_allclose(entry(*args)[2], np.bincount(*args), atol=0.02)


def test_an_array_beyond_what_can_be_addressed_is_refused():
    with pytest.raises(wyn.DeviceError, match="may have at most"):
        native("""
            entry main(n: i32) f32 =
              (loop m = replicate(n, replicate(n, 1.0)) for i < n do m with [i, i] = 0.0)[0, 1]
        """)(1 << 20)


def test_a_profile_counts_dispatches_and_a_pickle_runs():
    entry = native("entry main(xs: []f32) []f32 = loop xs for _ < 5 do rotate(1, xs)")
    xs = np.arange(1 << 16, dtype=np.float32)
    (kernel,) = entry.profile(xs)
    assert kernel.dispatches == 5 and kernel.seconds > 0 and kernel.location.line == 1
    assert np.array_equal(pickle.loads(pickle.dumps(entry))(xs), np.roll(xs, -5))


def test_an_extern_is_a_located_error():
    with pytest.raises(wyn.CompileError, match="cpu back end") as caught:
        native('#[linked("twice")] extern twice(x: f32) f32\nentry main(x: f32) f32 = twice(x)')(
            1.0
        )
    assert caught.value.line == 2


def test_without_a_driver_it_is_the_default_and_says_so_once(tmp_path):
    source = f"import wyn; e = wyn.compile({DOUBLE!r}).main; print(e.backend, e([1]), e([2, 3]))"
    nowhere = str(tmp_path / "none.json")
    done = script(source, VK_ICD_FILENAMES=nowhere, VK_DRIVER_FILES=nowhere, WYN_THREADS="3")
    assert done.stdout.strip() == "cpu [2.] [4. 6.]" and done.stderr.count("natively") == 1


def test_a_second_process_finds_machine_code_in_the_cache(tmp_path):
    source = f"""
        import sys, wyn
        wyn.compile({DOUBLE!r}, "cpu").main([1] * 100)
        print("wyn.targets.llvm.module" in sys.modules)
    """
    assert [script(source, WYN_CACHE=str(tmp_path)).stdout for _ in range(2)] == [
        "True\n",
        "False\n",
    ]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and POSIX signals")
def test_ctrl_c_stops_an_endless_loop_and_a_forked_child_runs():
    done = script("""
        import os, signal, threading, numpy as np, wyn
        signal.signal(signal.SIGINT, signal.default_int_handler)
        source = "entry main(xs: []i32) []i32 = map(|x| loop x while x != 0 do x * 3 | 1, xs)"
        entry, xs = wyn.compile(source, "cpu").main, np.zeros(1 << 20, np.int32)
        entry(xs)
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            entry(xs + 1)
        except KeyboardInterrupt:
            print("stopped", flush=True)
        if (child := os.fork()) == 0:
            os._exit(int(entry(xs).any()))
        print(os.waitpid(child, 0)[1])
    """)
    assert done.stdout.split() == ["stopped", "0"], done.stderr
