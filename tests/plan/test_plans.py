"""A plan is the same after a trip through JSON, and a damaged one is refused."""

import json
from pathlib import Path

import pytest

import wyn
from wyn.plan.encoding import compiled_from_json, plan_to_json

SOURCE = Path(__file__).parents[2] / "testfiles" / "functions" / "procedures.wyn"


@pytest.fixture(scope="module")
def entry():
    return wyn.load(SOURCE, "interp").chained


def load(folder, wgsl, plan):
    (folder / "p.wgsl").write_text(wgsl)
    (folder / "p.json").write_text(json.dumps(plan))
    return wyn.load_compiled(folder / "p.json")


def test_a_plan_with_procedures_runs_from_its_files(entry, tmp_path):
    assert entry.plan["version"] == 2
    assert plan_to_json(compiled_from_json({"wgsl": "", **entry.plan})) == entry.plan
    assert load(tmp_path, entry.wgsl, entry.plan).chained([1, 2, 3], [5, 5, 5, 5])[2] == 46


def test_a_plan_without_procedures_is_of_the_first_version():
    plan = wyn.compile("entry main(xs: []f32) f32 = sum(xs)", "interp").main.plan
    assert plan["version"] == 1 and "procedures" not in plan["entries"]["main"]


def recursive(plan, call, procedure):
    procedure["steps"].append(call | {"args": procedure["inputs"], "to": procedure["outputs"]})
    procedure["steps"][-1]["frees"] = []


DAMAGE = {
    "called too early": recursive,
    "missing or unknown": lambda plan, call, _: call.update(procedure="other"),
    "zip()": lambda plan, call, _: call["to"].append("x"),
    "never set": lambda plan, _, procedure: procedure["outputs"].__setitem__(1, plan["inputs"][0]),
    "not a buffer": lambda plan, call, _: call.update(frees=[plan["inputs"][0]]),
    "one register": lambda plan, _, procedure: plan["steps"].append(
        {"op": "move", "to": procedure["inputs"][:1], "from": [0]}
    ),
}


@pytest.mark.parametrize("problem", DAMAGE)
def test_a_damaged_call_is_refused(entry, tmp_path, problem):
    whole = entry.plan
    plan = whole["entries"]["chained"]
    call = next(step for step in plan["steps"] if step["op"] == "call")
    DAMAGE[problem](plan, call, plan["procedures"][call["procedure"]])
    with pytest.raises(wyn.CompileError, match="is damaged") as caught:
        load(tmp_path, entry.wgsl, whole)
    assert problem in caught.value.message
