"""Runs StableHLO text on XLA."""

import jax
import jax.extend
import numpy as np

from wyn.runtime.values import bind, from_leaves


def run_text(text, *leaves):
    cpu = jax.extend.backend.get_backend("cpu")
    with jax.enable_x64():
        loaded = cpu.compile_and_load(text, cpu.devices()[:1])
        return [np.asarray(x)[()] for x in loaded.execute([*map(jax.device_put, leaves)])]


def run_exported(entry, *args, **kwargs):
    leaves = bind(entry.signature, args, kwargs).leaves
    return from_leaves(entry.signature.result, run_text(entry.stablehlo(*args, **kwargs), *leaves))
