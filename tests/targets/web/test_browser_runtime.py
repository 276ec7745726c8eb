"""The browser runtime, on the same hand-written plans as the Python one."""

import handwritten
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wyn
from wyn.base.scalars import Scalar
from wyn.base.signature import signature_from_json
from wyn.plan.encoding import compiled_from_json

XS = np.array([10, 20, 30], np.int32)
CODE = compiled_from_json({"wgsl": handwritten.WGSL, **handwritten.PLAN})


@pytest.fixture(scope="module")
def call(site):
    site.load(CODE)
    return lambda name, *args: site.call(
        name, signature_from_json(handwritten.ENTRIES[name]["signature"]), args
    )


@pytest.fixture
def run(site, call):
    return site.run


@pytest.mark.parametrize("name", handwritten.SCALARS)
def test_every_scalar_type_survives_storage(call, name):
    xs = np.array([0, 1, -100, 99]).astype(Scalar(name).dtype)
    array, scalar = call(f"identity_{name}", xs, xs[2])
    assert_array_equal(array, xs, strict=True)
    assert scalar == xs[2]


def test_host_arithmetic(call):
    for prim, scalar, args, expected in handwritten.ARITHMETIC:
        assert call(f"{prim}_{scalar}", args[0], args[-1]) == expected, (prim, scalar, args)


def test_halves_round_as_numpy_rounds_them(run):
    values = [0.1, 2049.0, 2051.0, -1e-7, 65519.0, 3.14159]
    got = run("return plain((await entries.identity_f16(argument, 0))[0])", values)
    assert got == np.float16(values).tolist()


@pytest.mark.parametrize(
    "name, xs, k, expected",
    [
        ("add", XS[:0], 1, []),
        ("count", XS, 1000, XS + sum(range(1000))),
        ("until", XS, 20, XS + 12),
        ("shift", XS, 2, [10, 10, 20]),
        ("digits", XS, 4, 3210),
        ("deep", XS, 1, 9),
        ("bump", XS, 1, (XS + 1, XS, XS + 1)),
        ("table", XS, 2, [7, 8, 9]),
        ("hungry", np.int32([1000]), 0, [1000]),
    ],
)
def test_every_kind_of_step(call, name, xs, k, expected):
    for _ in range(2):
        assert_array_equal(call(name, xs, k), expected)


def test_kernels_can_be_prepared_early(run):
    assert run("await entries.offset.prepare(); return plain(await entries.offset([1], 0))") == [2]


def test_errors_have_their_kind_and_position(call, run):
    error = run("return failure(entries.checked([1, 2, 3], 5))")
    assert (error["name"], error["line"], error["column"]) == ("RunError", 7, 3)
    assert error["message"] == "hand.wyn:7:3: index 5 is out of bounds for 3"
    for name, k, kind, message in [
        ("checked", 2, wyn.RunError, "index 2 is out of bounds for 2"),
        ("square", 100_000, wyn.DeviceError, "the table.*40000000000.*134217728"),
        ("wide", 0, wyn.DeviceError, "f64"),
        ("external", 0, wyn.CompileError, "mix"),
    ]:
        with pytest.raises(kind, match=message):
            call(name, XS, k)
    assert_array_equal(call("checked", XS, 1), XS + 20)


@pytest.mark.parametrize(
    "args, message",
    [
        ("[1, 2.5], 0", "`xs[1]` is 2.5"),
        ("new Uint32Array([2 ** 31]), 0", "`xs[0]` is 2147483648"),
        ("[[1], [2]], 0", "rank 1"),
        ("[1], 'one'", '`k` is "one"'),
        ("{ data: [1], shape: [2] }, 0", "does not fit"),
        ("program.toDevice([1]), 0", "holds f32"),
        ("[1]", "takes (xs, k)"),
    ],
)
def test_bad_arguments_are_refused(run, args, message):
    error = run(f"return failure(entries.add({args}))")
    assert error["name"] == "ArgumentError" and message in error["message"]


def test_results_stay_in_buffers_and_pending_faults_surface(run):
    assert run("""
        const xs = program.toDevice(new Int32Array([10, 20, 30]));
        const bad = await entries.offset(xs, 3);
        const derived = await entries.add(bad, 1);
        const good = await entries.offset(xs, 0);
        return [
          good.buffer instanceof GPUBuffer,
          await plain(good),
          (await failure(program.synchronize())).line,
          await failure(program.synchronize()),
          (await failure(bad.read())).name,
          (await failure(derived.read())).name,
        ];
    """) == [True, [20, 30, 40], 7, None, "RunError", "RunError"]


def test_the_page_shares_its_buffers_and_calls_may_overlap(run):
    assert run("""
        const { STORAGE, COPY_SRC, COPY_DST } = GPUBufferUsage;
        const usage = STORAGE | COPY_SRC | COPY_DST;
        const buffer = (await pageDevice).createBuffer({ size: 16, usage });
        program.device.queue.writeBuffer(buffer, 0, new Int32Array([1, 2]));
        const own = program.wrap(buffer, "i32", [2]);
        const step = await entries.add.onDevice([5, 6], 1);
        const calls = [entries.until(own, 9), entries.count(step, 600), entries.add([7], 1)];
        step.destroy();
        return Promise.all([...(await Promise.all(calls)), own].map(plain));
    """) == [[10, 11], [179706, 179707], [8], [1, 2]]


def test_a_lost_device_and_an_unknown_version_are_errors(site, run):
    _, url = site.publish("newer", CODE)
    script = """
        const newer = await import(argument);
        newer.plan.version = 3;
        return failure(newer.load());
    """
    assert "version 3" in run(script, f"{url}/newer.js")["message"]
    error = run("""
        const own = await module.load();
        await own.entries.add([1], 1);
        own.device.destroy();
        return failure(own.entries.add([1], 1));
    """)
    assert error["name"] == "DeviceError"
