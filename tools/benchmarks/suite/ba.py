"""Bundle adjustment: the reprojection errors of many observations, and their sparse Jacobian."""

import jax
import jax.numpy as jnp
import numpy as np

TOLERANCE = 5e-6


def arguments(scale):
    rng = np.random.default_rng(0)
    n, m, p = (max(1, round(size * scale)) for size in (200, 30_000, 150_000))

    def uniform(low, high, *shape):
        return rng.uniform(low, high, shape).astype(np.float32)

    cameras = {
        "rotation": uniform(-0.3, 0.3, n, 3),
        "centre": uniform(-1, 1, n, 3),
        "focal": uniform(400, 600, n),
        "principal": uniform(-10, 10, n, 2),
        "distortion": uniform(-0.05, 0.05, n, 2),
    }
    cameras["rotation"][0] = 0  # the camera that defines the frame
    observations = {
        "camera": rng.integers(n, size=p, dtype=np.int32),
        "point": np.sort(rng.integers(m, size=p, dtype=np.int32)),
        "weight": uniform(0.5, 1.5, p),
        "feature": uniform(-300, 300, p, 2),
    }
    return cameras, uniform((-3, -3, 8), (3, 3, 12), m, 3), observations


def turn(rotation, p):
    square = rotation @ rotation
    angle = jnp.sqrt(jnp.where(square == 0, 1, square))
    axis = rotation / angle
    turned = (
        p * jnp.cos(angle)
        + jnp.cross(axis, p) * jnp.sin(angle)
        + axis * (axis @ p) * (1 - jnp.cos(angle))
    )
    return jnp.where(square == 0, p + jnp.cross(rotation, p), turned)


def project(camera, point):
    seen = turn(camera["rotation"], point - camera["centre"])
    flat = seen[:2] / seen[2]
    r2 = flat @ flat
    k1, k2 = camera["distortion"]
    return flat * camera["focal"] * (1 + k1 * r2 + k2 * r2 * r2) + camera["principal"]


def image_error(feature, u):
    return u["weight"] * (project(u["camera"], u["point"]) - feature)


def weight_error(weight):
    return 1 - weight * weight


def unknowns_of(cameras, points, o):
    camera = jax.tree.map(lambda field: field[o["camera"]], cameras)
    return {"camera": camera, "point": points[o["point"]], "weight": o["weight"]}


def errors(cameras, points, o):
    return image_error(o["feature"], unknowns_of(cameras, points, o)), weight_error(o["weight"])


def rows(cameras, points, o):
    _, row = jax.vjp(lambda u: image_error(o["feature"], u), unknowns_of(cameras, points, o))
    return (
        *row(jnp.array([1.0, 0.0])),
        *row(jnp.array([0.0, 1.0])),
        jax.grad(weight_error)(o["weight"]),
    )


RIVALS = {
    "objective": {"jax": jax.jit(jax.vmap(errors, (None, None, 0)))},
    "jacobian": {"jax": jax.jit(jax.vmap(rows, (None, None, 0)))},
}
