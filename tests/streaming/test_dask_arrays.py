"""Calls with Dask arrays: most on the interpreter in this process, some on worker processes."""

import os
import pickle

import dask
import dask.array as da
import numpy as np
import pytest
from dask.base import unpack_collections
from distributed import Client, LocalCluster
from large_cases import (
    ENTRIES,
    PATH,
    REFERENCE,
    argument_of,
    assert_right,
    assert_same,
    small_target,
)

import wyn

XS = np.arange(1000, dtype=np.int32)


def compute(value):
    return dask.compute(value, scheduler="sync")[0]


def in_uneven_blocks(entry):
    array = argument_of(entry)
    return da.from_array(array, ((300, 0, 1, 402, 300), *[2] * (array.ndim - 1)))


def build(source, **options):
    return wyn.compile(source, backend="interp", **options)


@pytest.mark.parametrize("entry", ENTRIES)
def test_blocks_give_what_the_whole_array_gives(entry):
    with dask.config.set(scheduler="sync"):
        assert_right(entry, compute(REFERENCE[entry](in_uneven_blocks(entry))))


@pytest.mark.parametrize("entry", ["ordered", "filtered", "two_passes", "iterated", "stencil"])
def test_nothing_runs_until_it_is_asked_for(entry):
    def refuse(*_, **__):
        raise AssertionError("the call computed something")

    with dask.config.set(scheduler=refuse):
        result = REFERENCE[entry](in_uneven_blocks(entry))
    assert unpack_collections(result)[0]


def test_a_map_keeps_its_blocks_and_a_filter_has_unknown_ones():
    xs = in_uneven_blocks("mapped")
    assert REFERENCE.mapped(xs).chunks == xs.chunks
    kept, _ = REFERENCE.parted(xs)
    assert np.isnan(kept.shape[0])
    assert compute(REFERENCE.reduced(kept)) == compute(kept).sum()


def test_arguments_may_be_cut_differently_or_not_at_all():
    program = build("""
        entry main(a: []i32, b: []i32, c: []i32, w: []i32) []i32 =
          map3(|x, y, z| x * y - z + w[x % 3], a, b, c)
    """)
    w = np.int32([5, 6, 7])
    got = program.main(
        da.from_array(XS, 300), da.from_array(XS + 1.0, 170), XS, da.from_array(w, 2)
    )
    assert_same(compute(got), XS * (XS + 1) - XS + w[XS % 3])


@pytest.mark.parametrize("chunks", [((0,),), ((0, 0),)])
def test_an_empty_array_gives_neutral_elements(chunks):
    empty = np.zeros(0, np.int32)
    assert_same(compute(REFERENCE.ordered(da.from_array(empty, chunks))), REFERENCE.ordered(empty))


def test_rows_may_straddle_blocks():
    program = build("entry main(xs: []i32) []i32 = map(sum, unflatten(125, 8, xs))")
    expected = XS.reshape(125, 8).sum(1, dtype=np.int32)
    assert_same(compute(program.main(da.from_array(XS, 333))), expected)


def test_a_result_may_hold_a_sum_type():
    program = build("entry main(xs: []i32) (#none | #some(i32)) = #some(sum(xs))")
    with dask.config.set(scheduler="sync"):
        result = program.main(da.from_array(XS, 300))
    assert (result.tag, compute(result.payload[0])) == ("some", XS.sum())


def test_a_check_on_a_total_stops_every_result():
    program = build("""entry main(xs: []i32) []i32 =
        let ys = map(|x| x + 1, xs)
        let _ = assert(sum(xs) < 0, 0) in ys""")
    result = program.main(da.from_array(XS, 300))
    with pytest.raises(wyn.RunError) as caught:
        compute(result)
    assert caught.value.line == 3


def test_sizes_and_unsplittable_uses_are_refused_by_the_call():
    xs = da.from_array(XS, 300)
    with pytest.raises(wyn.ArgumentError, match="length 999"):
        build("entry main<[n]>(a: [n]i32, b: [n]i32) i32 = n").main(xs, xs[1:])
    with pytest.raises(wyn.DeviceError, match="needs it whole"):
        build("entry main(xs: []i32) []i32 = map(|x| xs[x], xs)", target=small_target()).main(xs)


def test_a_program_that_has_streamed_still_pickles():
    program = wyn.load(PATH, backend="gpu", target=small_target())
    assert program.reduced(XS) == pickle.loads(pickle.dumps(program)).reduced(XS) == XS.sum()


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with (
        dask.config.set({"distributed.worker.multiprocessing-method": "spawn"}),
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def on_adapters():
    return wyn.load(PATH, backend="gpu", target=small_target())


@pytest.mark.parametrize(
    "entry", ["mapped", "reduced", "scanned", "ordered", "filtered", "counted"]
)
def test_workers_stream_blocks_through_their_adapters(client, on_adapters, entry):
    result = on_adapters[entry](in_uneven_blocks(entry))
    assert_right(entry, dask.compute(result, scheduler=client)[0])


def test_a_fault_on_a_worker_keeps_its_place(client):
    program = wyn.compile("entry main(xs: []i32) []i32 =\n  map(|i| xs[i + 1], indices(xs))", "gpu")
    with pytest.raises(wyn.RunError, match="index 1000") as caught:
        program.main(da.from_array(XS, 300)).compute(scheduler=client)
    assert caught.value.line == 2


def test_the_answer_survives_the_death_of_a_worker(client, on_adapters, tmp_path):
    xs = da.from_array(argument_of("ordered"), 100)
    marker = tmp_path / "died"

    def die_once(block, block_id=None):
        if block_id == (5,) and not marker.exists():
            marker.touch()
            os._exit(1)
        return block

    result = on_adapters.ordered(xs.map_blocks(die_once, meta=xs._meta))
    assert_right("ordered", dask.compute(result, scheduler=client)[0])
    assert marker.exists()
