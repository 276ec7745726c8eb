"""What native code and its runtime agree on. Every position counts 64-bit words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from wyn.plan.nodes import Alloc, ArrayOutput, Dispatch, EntryPlan, Step, Unshare

# A call is one array of words. These come first, then one for each check, then `Layout`'s.
INTERRUPTED = 0
LOCK = 1
FAILED_GROUP = 2  # one more than the lowest workgroup that failed, or 0
FAILED_CHECK = 3  # or, if negative, the complement of the number of a step that got no memory
STATE = 4  # points to the slots
ON_TRACE = 5  # points to a function of a check's number and its arguments
ON_DISPATCH = 6  # if set, points to a function of a step's number, called before and after it
FAULT_ARGS = 8
MOST_ARGS = 128
CHECKS = FAULT_ARGS + MOST_ARGS  # each check's scratch capacity, or how often it has traced

# A block describes a buffer.
REFERENCES, DATA, LENGTH, ITEM_BYTES = range(BLOCK_WORDS := 4)

MOST_ELEMENTS = 2**31 - 2**20  # so that no address in a vector overflows an `i32`
FIRST_CAPACITY = 64

FUNCTIONS = {
    "allocate": "i1 {}(ptr, i32, ptr, ptr, i32, i64)",
    "unshare": "i1 {}(ptr, i32, ptr)",
    "fill": "void {}(ptr, ptr)",
    "keep": "void {}(ptr)",
    "drop": "void {}(ptr)",
    "drop_all": "void {}(ptr, i32)",
    "dispatch": "i1 {}(ptr, i32, ptr, ptr, i64, i64)",
    "fail": "void {}(ptr, i32, i32, ptr, i32) cold",
    "trace": "void {}(ptr, i32, i32, ptr, i32) cold",
    **dict.fromkeys(("sines", "cosines", "remainders"), "void {}(ptr, ptr, i32)"),
}
"""The runtime's functions that programs call. Each one's symbol starts with `wyn_`."""


@dataclass(frozen=True, slots=True)
class Layout:
    """An input is a scalar or a block. An output is a scalar, or a block's address and a shape."""

    are_arrays: Sequence[bool]
    inputs: int
    outputs: int
    end: int

    @staticmethod
    def of(entry: EntryPlan) -> Layout:
        are_arrays = [False] * len(entry.signature.size_names())
        are_arrays += [bool(leaf.shape) for leaf in entry.signature.parameter_leaves()]
        inputs = CHECKS + len(entry.checks)
        outputs = inputs + sum(BLOCK_WORDS if is_array else 1 for is_array in are_arrays)
        words = (1 + len(o.shape) if isinstance(o, ArrayOutput) else 1 for o in entry.outputs)
        return Layout(are_arrays, inputs, outputs, outputs + sum(words))


def numbered_steps(entry: EntryPlan) -> list[Step]:
    """The steps that native code can name to the runtime, by their positions here."""
    return [step for step in entry.all_steps() if isinstance(step, Alloc | Unshare | Dispatch)]
