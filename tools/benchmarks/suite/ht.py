"""Hand tracking: the errors of points against a mesh on 22 bones, and their Jacobian."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

TOLERANCE = 5e-6


def arguments(scale):
    rng = np.random.default_rng(0)
    vertices, n = max(3, round(5_000 * scale)), max(1, round(25_000 * scale))

    def normal(spread, *shape):
        return spread * rng.standard_normal(shape, np.float32)

    def transforms():
        matrices = np.tile(np.eye(4, dtype=np.float32), (22, 1, 1))
        matrices[:, :, :3] += normal(0.1, 22, 4, 3)  # matrices are stored column by column
        return matrices

    joints = [(-1, -1, -1)]  # the wrist, five fingers of four bones, and the forearm
    for finger in range(5):
        bone, angle = 1 + 4 * finger, 6 + 4 * finger
        joints += [
            (0, -1, -1),
            (bone, angle, angle + 1),
            (bone + 1, angle + 2, -1),
            (bone + 2, angle + 3, -1),
        ]
    parent, flex, spread = np.array([*joints, (0, -1, -1)], np.int32).T
    weights = rng.dirichlet(np.full(22, 0.5), vertices).astype(np.float32)
    hand = {
        "bones": {
            "parent": parent,
            "flex": flex,
            "spread": spread,
            "rest": transforms(),
            "unbind": transforms(),
        },
        "vertices": {"position": normal(1, vertices, 3), "weights": weights},
    }
    samples = {
        "point": normal(1, n, 3),
        "corners": rng.integers(vertices, size=(n, 3), dtype=np.int32),
        "uv": 0.5 * rng.random((n, 2), np.float32),
    }
    return hand, samples, normal(0.5, 26)


def about_x(a):
    return jnp.array(
        [
            [1, 0, 0, 0],
            [0, jnp.cos(a), -jnp.sin(a), 0],
            [0, jnp.sin(a), jnp.cos(a), 0],
            [0, 0, 0, 1],
        ]
    )


def about_y(a):
    return jnp.array(
        [
            [jnp.cos(a), 0, jnp.sin(a), 0],
            [0, 1, 0, 0],
            [-jnp.sin(a), 0, jnp.cos(a), 0],
            [0, 0, 0, 1],
        ]
    )


def turn(rotation, ps):
    angle = jnp.linalg.norm(rotation)
    axis, cos, sin = rotation / angle, jnp.cos(angle), jnp.sin(angle)
    return ps * cos + jnp.cross(axis, ps) * sin + jnp.outer(ps @ axis, axis) * (1 - cos)


def motions(bones, pose):
    def attach(i, frames):
        parent = bones["parent"][i]
        return frames.at[i].set(jnp.where(parent < 0, frames[i], frames[parent] @ frames[i]))

    spread, flex = (jnp.where(bones[way] < 0, 0, pose[bones[way]]) for way in ("spread", "flex"))
    joints = bones["rest"].mT @ jax.vmap(about_y)(spread) @ jax.vmap(about_x)(flex)
    return lax.fori_loop(0, len(joints), attach, joints) @ bones["unbind"].mT


def skin(hand, pose):
    blends = jnp.tensordot(hand["vertices"]["weights"], motions(hand["bones"], pose)[:, :3], 1)
    moved = (blends[..., :3] * hand["vertices"]["position"][:, None]).sum(2) + blends[..., 3]
    return turn(pose[:3], moved) + pose[3:6]


def errors(hand, samples, pose):
    mesh = skin(hand, pose)
    a, b, c = (mesh[corner] for corner in samples["corners"].T)
    u, v = samples["uv"][:, :1], samples["uv"][:, 1:]
    return samples["point"] - (u * a + v * b + (1 - u - v) * c)


def jacobian(hand, samples, pose):
    def column(direction):
        return jax.jvp(lambda pose: errors(hand, samples, pose), (pose,), (direction,))[1]

    def slide(direction):
        tangent = jnp.broadcast_to(direction, samples["uv"].shape)
        return jax.jvp(
            lambda uv: errors(hand, samples | {"uv": uv}, pose), (samples["uv"],), (tangent,)
        )[1]

    return jax.vmap(column)(jnp.eye(len(pose))), *map(slide, jnp.eye(2))


RIVALS = {"objective": {"jax": jax.jit(errors)}, "jacobian": {"jax": jax.jit(jacobian)}}
