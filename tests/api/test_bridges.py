"""Entries inside JAX and PyTorch, against the same functions written there."""

import pickle
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import wyn

SOURCE = """
entry layer<[n]>(p: {w: [n]f32, b: f32}, xs: [n]f32, k: i32) {y: [n]f32, total: f32, next: i32} =
  let y = map2(|w, x| tanh(w * x + p.b) * f32(k), p.w, xs) in {y, total = sum(y), next = k + 1}
entry halvings(x: f32) f32 = loop x while x > 1.0 do x * 0.5
entry doubled(x: f32) f32 = custom_vjp(|x| x, |_, dy| 2.0 * dy, x)
entry padded(xs: []f32, k: i32) []f32 = xs ++ replicate(k, xs[0])
entry positives(xs: []f32) []f32 =
  filter((> 0.0), xs)
entry wide(x: f64) f64 = x
def square<F>(xs: []F) = map(|x| x * x, xs)
"""
P = {"w": np.float32([0.5, -1, 2]), "b": np.float32(0.1)}
XS = np.float32([[1, 2, 0.3], [0.1, -0.2, 0.4]])


@pytest.fixture(scope="module")
def program():
    return wyn.compile(SOURCE, "interp")


def layer_in(library):
    def layer(p, xs, k):
        y = library.tanh(p["w"] * xs + p["b"]) * k
        return {"y": y, "total": y.sum(), "next": k + 1}

    return layer


def loss_of(layer):
    return lambda p, xs: (layer(p, xs, 2)["y"] ** 2).sum() + layer(p, xs, 3)["total"]


def scanned(loss):
    return lambda p, rows: jax.lax.scan(lambda c, xs: (c + loss(p, c * xs), c), 1.0, rows)[0]


def assert_close(found, expected):
    jax.tree.map(lambda a, b: assert_allclose(a, b, 1e-4, 1e-6), found, expected)


@pytest.mark.parametrize(
    "use",
    [
        lambda f: jax.jit(f)(P, XS[0], 2),
        lambda f: jax.vmap(f, (None, 1, 0))(P, XS.T, np.int32([1, 2])),
        lambda f: jax.grad(loss_of(f), (0, 1))(P, XS[0]),
        lambda f: jax.jit(jax.grad(lambda p: jax.vmap(loss_of(f), (None, 0))(p, XS).sum()))(P),
        lambda f: jax.jit(jax.grad(scanned(loss_of(f))))(P, XS),
        lambda f: jax.hessian(loss_of(f), 1)(P, XS[0]),
        lambda f: jax.jacrev(jax.jacfwd(loss_of(f), 1), 1)(P, XS[0]),
        lambda f: jax.grad(jax.checkpoint(loss_of(f)))(P, XS[0]),
    ],
)
def test_jax_transforms_an_entry(program, use):
    assert_close(use(wyn.to_jax(program.layer)), use(layer_in(jnp)))


def test_jax_gets_wyn_s_own_derivatives():
    program = wyn.compile(SOURCE, "cpu")
    slopes = jax.jit(jax.vmap(jax.grad(wyn.to_jax(program.halvings))))
    assert slopes(np.float32([5, 0.5])).tolist() == [0.125, 1]
    assert jax.grad(wyn.to_jax(program.doubled))(1.0) == 2
    assert jax.grad(lambda xs: wyn.to_jax(program.square)(xs).sum())(jnp.ones(2)).tolist() == [2, 2]


def test_jax_needs_shapes_that_the_arguments_decide(program):
    padded = jax.jit(wyn.to_jax(program.padded), static_argnums=1)
    assert jax.grad(lambda xs: padded(xs, 2).sum())(XS[0]).tolist() == [3, 1, 1]
    with pytest.raises(wyn.CompileError, match="static shapes") as caught:
        jax.jit(wyn.to_jax(program.positives))(XS[0])
    assert "filter" in caught.value.location.text
    with pytest.raises(wyn.ArgumentError, match="jax_enable_x64"):
        wyn.to_jax(program.wide)(1.0)
    with pytest.raises(wyn.ArgumentError, match="`k` is traced as float32"):
        jax.jit(wyn.to_jax(program.layer))(P, XS[0], 1.5)


def backward(loss, p, xs):
    p = {name: x.double().requires_grad_() for name, x in p.items()}
    (slopes,) = torch.autograd.grad(loss(p, xs), p["w"], create_graph=True)
    (slopes**2).sum().backward()
    return slopes.detach(), p["b"].grad


@pytest.mark.parametrize(
    "use",
    [
        lambda loss, p, xs: backward(loss, p, xs[0]),
        lambda loss, p, xs: torch.vmap(torch.func.grad(loss), (None, 0))(p, xs),
        lambda loss, p, xs: torch.func.hessian(loss, 1)(p, xs[0]),
    ],
)
def test_torch_transforms_an_entry(program, use):
    p, xs = {name: torch.tensor(x) for name, x in P.items()}, torch.tensor(XS)
    ours = pickle.loads(pickle.dumps(wyn.to_torch(program.layer)))
    assert_close(use(loss_of(ours), p, xs), use(loss_of(layer_in(torch)), p, xs))


def test_torch_takes_sizes_that_depend_on_data(program):
    xs = torch.tensor([1.0, -1, 2], requires_grad=True)
    wyn.to_torch(program.square)(wyn.to_torch(program.positives)(xs)).sum().backward()
    assert xs.grad.tolist() == [2, 0, 4]
    with pytest.raises(wyn.ArgumentError, match=r"`k` is 1\.5"):
        wyn.to_torch(program.padded)(xs, torch.tensor(1.5))


def test_a_library_is_imported_only_when_it_is_asked_for():
    script = "import sys, wyn; sys.modules['jax'] = None; wyn.to_torch\n"
    script += "assert 'torch' not in sys.modules; wyn.to_jax(None)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert 'pip install "wync[jax]"' in done.stderr
