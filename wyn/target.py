"""What the compiler needs to know of the adapter or the processor that will run a program."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Family(StrEnum):
    """The kernel shapes to use. Either gives the same results on any adapter."""

    GPU = "gpu"  # coalesced accesses, workgroup memory and barriers
    CPU = "cpu"  # for software adapters: no barriers, long chunks and register tiles


@dataclass(frozen=True, slots=True)
class Processor:
    """`name` and `features` are in LLVM's words."""

    name: str
    features: str
    llvm_version: int
    cores: int

    @property
    def has_masks(self) -> bool:
        """Whether using some lanes of a vector costs no more than using all."""
        return "+avx512bw" in self.features

    @property
    def lanes(self) -> int:
        """Of 32 bits, in a vector. Where registers have four, they go in pairs."""
        return 16 if self.has_masks else 8

    @property
    def registers(self) -> int:
        return 32 if self.has_masks else 16


@dataclass(frozen=True, slots=True)
class Target:
    """The defaults are WebGPU's, which every browser grants."""

    family: Family = Family.GPU
    storage_buffers: int = 8
    binding_bytes: int = 128 << 20
    pairs_words: bool = False  # move vectors as native 64-bit integers
    host_loops: bool = False  # run every loop around operators on the host, however short its step
    probes_loops: bool = True  # look for loops that the driver cut short, as old lavapipe does
    dispatch_work: int = 1 << 33  # operations that take well under a second; 0 for no limit
    watches_loops: bool = False  # stop a loop whose length was not foreseen, once it is too long
    pauses_loops: bool = False  # spread such a loop over several dispatches instead
    subgroups: bool = False
    float_atomics: bool = False
    processor: Processor | None = None  # for native code, which has a family of its own

    def __setstate__(self, fields: list[Any]) -> None:
        """An older pickle has fewer fields."""
        Target.__init__(self, *fields)
