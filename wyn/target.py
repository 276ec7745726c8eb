"""What the compiler needs to know of the adapter that will run a program."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum


class Family(StrEnum):
    """The kernel shapes to use. Either gives the same results on any adapter."""

    GPU = "gpu"  # coalesced accesses, workgroup memory and barriers
    CPU = "cpu"  # for software adapters: no barriers, long chunks and register tiles


@dataclass(frozen=True, slots=True)
class Target:
    """The defaults are WebGPU's, which every browser grants."""

    family: Family = Family.GPU
    storage_buffers: int = 8
    binding_bytes: int = 128 << 20
    pairs_words: bool = False  # move vectors as native 64-bit integers
    host_loops: bool = False  # run every loop around operators on the host, however short its step
