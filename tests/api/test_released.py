"""What the first release wrote still opens, and today's pickles name nothing private.

Commit 6b9f40d wrote every file in `released/`, from `sample.wyn` unless a test says otherwise.
"""

import io
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wyn
from wyn.target import Family, Target

FOLDER = Path(__file__).with_name("released")


def released(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


def assert_is_the_sample(program):
    assert list(program) == ["running", "pick", "area", "halve"]
    assert_array_equal(program.running(np.arange(5000)), np.arange(5000).cumsum())
    assert_array_equal(program.halve([16, 8, 4, 7, 32]), [2, 4])
    assert program.area(wyn.Variant("square", 3)) == 9
    assert_picks(program.pick)


def assert_picks(pick):
    assert pick({"xs": [5, 6], "at": 1}) == 6
    with pytest.raises(wyn.RunError, match=r"sample\.wyn:4"):
        pick({"xs": [5, 6], "at": 2})


def test_a_plan_of_format_one_runs():
    assert_is_the_sample(wyn.load_compiled(FOLDER / "sample.json"))


def test_a_program_runs_and_pickles_again():
    assert_is_the_sample(pickle.loads(pickle.dumps(released("program"))))


def test_an_entry_of_a_compiled_program_runs():
    assert_picks(released("compiled_entry"))


def test_an_entry_keeps_its_code_although_its_import_is_gone():
    """It doubles its argument, with a function from a file that is not here."""
    for entry in (released("called_entry"), pickle.loads(pickle.dumps(released("called_entry")))):
        assert entry.target == Target() and "@compute" in entry.wgsl
        for length in (2, 3000):
            assert_array_equal(entry(np.arange(length)), 2 * np.arange(length))


def test_values_open():
    values = released("values")
    assert isinstance(values["array"], wyn.DeviceArray)
    assert_array_equal(values["array"], [[0, 1, 2], [3, 4, 5]])
    assert values["variant"] == wyn.Variant("circle", 2)
    assert isinstance(values["error"], wyn.RunError) and values["error"].line == 4
    assert values["target"] == Target(Family.CPU, host_loops=True)
    assert values["signature"] == wyn.load(FOLDER / "sample.wyn").pick.signature
    assert values["times"][0].dispatches == 1 and values["memory"].idle_bytes >= 0


def test_a_called_entry_takes_any_size_where_its_import_is_gone(tmp_path):
    (tmp_path / "helpers.wyn").write_text("def twice(x: i32) i32 = 2 * x")
    (tmp_path / "p.wyn").write_text('import "helpers"\nentry main(xs: []i32) i32 = twice(sum(xs))')
    entry = wyn.load(tmp_path / "p.wyn", "gpu").main
    assert entry([1, 2]) == 6
    data = pickle.dumps(entry)
    (tmp_path / "helpers.wyn").unlink()
    assert pickle.loads(data)(np.ones(70_000)) == 140_000


def test_new_pickles_hold_only_public_names():
    names = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    program = wyn.load(FOLDER / "sample.wyn", target=Target(Family.CPU))
    assert program.running([1, 2]).tolist() == [1, 3] and program.pick.plan
    compiled = wyn.load_compiled(FOLDER / "sample.json").pick
    values = [program, compiled, released("program"), wyn.to_device([1]), wyn.Variant("a", 1)]
    Noting(io.BytesIO(pickle.dumps(values))).load()
    own = {name for name in names if name.startswith("wyn")}
    assert own == {"wyn.Program", "wyn.Entry", "wyn.DeviceArray", "wyn.Variant"}
