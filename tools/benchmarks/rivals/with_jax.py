import jax
import jax.numpy as jnp

from ..baselines.histogram import BINS
from .library import DifferentiatingLibrary

# The other contenders multiply in full single precision.
jax.config.update("jax_default_matmul_precision", "highest")


class Jax(DifferentiatingLibrary):
    def function(self, workload):
        if workload == "compact":  # A length that depends on the data cannot be jitted.
            return self.compact
        static = {"mandelbrot": (0, 1), "stencil": (1,)}.get(workload, ())
        return jax.jit(getattr(self, workload), static_argnums=static)

    def wait(self, result):
        jax.block_until_ready(result)

    def repeat(self, count, step, state):
        return jax.lax.fori_loop(0, count, lambda _, state: step(state), state)

    def fold(self, step, state, xs):
        return jax.lax.scan(lambda state, x: (step(state, x), None), state, xs)[0]

    def grad(self, loss, *weights):
        return jax.grad(loss, tuple(range(len(weights))))(*weights)

    def histogram(self, keys):
        return jnp.bincount(keys, length=BINS)


LIBRARY = Jax("JAX", jnp, jax.__version__, jax.default_backend())
