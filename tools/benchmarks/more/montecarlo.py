"""The price of an Asian option by simulation, and its gradient. Both draw the same numbers."""

import jax
import jax.numpy as jnp
import numpy as np

TOLERANCE = 2e-4


def arguments(scale):
    market = {"spot": np.float32(100), "rate": np.float32(0.03), "volatility": np.float32(0.2)}
    return market, np.int32(max(1, round(10_000 * scale)))


def price(market, paths):
    spot, rate, volatility, dt = market["spot"], market["rate"], market["volatility"], 1 / 64

    def payoff(key):
        u = jax.random.uniform(key, 128)
        shocks = jnp.sqrt(-2 * jnp.log(1 - u[:64])) * jnp.cos(2 * jnp.pi * u[64:])
        growth = (rate - 0.5 * volatility**2) * dt + volatility * dt**0.5 * shocks
        return jnp.maximum(jnp.mean(spot * jnp.exp(jnp.cumsum(growth))) - 100, 0)

    return jnp.exp(-rate) * jax.vmap(payoff)(jax.random.split(jax.random.key(1), paths)).mean()


RIVALS = {
    "objective": {"jax": jax.jit(price, static_argnums=1)},
    "gradient": {"jax": jax.jit(jax.grad(price), static_argnums=1)},
}
