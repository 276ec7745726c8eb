"""Trees of parameters, against jax.tree."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from black_box import f32, i32, same
from jax.flatten_util import ravel_pytree

import wyn

jax.config.update("jax_platforms", "cpu")

TOL = 2e-3

# The fields are declared out of alphabetical order on purpose.
MLP = """
type layer<[i], [o]> = {w: [i][o]f32, b: [o]f32}
type mlp<[i], [h], [o]> = {second: layer<[h], [o]>, first: layer<[i], [h]>, gain: f32}

def dense<[i], [o]>(p: layer<[i], [o]>, x: [i]f32) [o]f32 =
  map2(|column, b| sum(map2((*), x, column)) + b, transpose(p.w), p.b)
def predict<[i], [h], [o]>(p: mlp<[i], [h], [o]>, x: [i]f32) [o]f32 =
  map(|y| p.gain * y, dense(p.second, map(|v| tanh(v), dense(p.first, x))))
def cost<[i], [h], [o]>(p: mlp<[i], [h], [o]>, x: [i]f32, y: [o]f32) f32 =
  sum(map2(|a, b| (a - b) * (a - b), predict(p, x), y))
def loss<[i], [h], [o]>(p: mlp<[i], [h], [o]>, xs: [][i]f32, ys: [][o]f32) f32 =
  mean(map2(cost(p, _, _), xs, ys))
def sgd(rate, params, grads) = tree_zip_with(|p, g| p - rate * g, params, grads)
"""
MODEL = "mlp<[i], [h], [o]>"


def entry(parameters, result, body):
    return f"{MLP}\nentry main<[i], [h], [o]>({parameters}) {result} = {body}".replace(
        "MODEL", MODEL
    )


def make_model(rng, i=3, h=5, o=2):
    def layer(i, o):
        return {"w": f32(rng.normal(size=(i, o)) / np.sqrt(i)), "b": f32(rng.normal(size=o) / 4)}

    return {"second": layer(h, o), "first": layer(i, h), "gain": np.float32(0.8)}


@pytest.fixture
def model(rng):
    return make_model(rng)


@pytest.fixture
def data(rng):
    return f32(rng.normal(size=(6, 3))), f32(rng.normal(size=(6, 2)))


def loss(p, xs, ys):
    hidden = jnp.tanh(xs @ p["first"]["w"] + p["first"]["b"])
    return ((p["gain"] * (hidden @ p["second"]["w"] + p["second"]["b"]) - ys) ** 2).sum(-1).mean()


def sgd(rate, params, grads):
    return jax.tree.map(lambda p, g: p - rate * g, params, grads)


def test_flatten_goes_leaf_by_leaf_in_name_order_and_unflatten_undoes_it(build, model):
    program = build(
        entry(
            "p: MODEL, other: []f32",
            "([]f32, MODEL, MODEL)",
            "(tree_flatten(p), tree_unflatten(p, tree_flatten(p)), tree_unflatten(p, other))",
        )
    )
    flat, unravel = ravel_pytree(model)
    other = f32(np.arange(flat.size))
    same(program.main(model, other), (flat, model, unravel(other)), tol=0)


def test_tree_map_reaches_every_float(build, model):
    program = build(entry("p: MODEL, k: f32", "MODEL", "tree_map(|x| k * x + 1.0, p)"))
    same(program.main(model, 2.0), jax.tree.map(lambda x: 2 * x + 1, model))


def test_parameters_and_leaves_are_counted(build, model):
    program = build(
        entry(
            "p: MODEL",
            "(i32, i32, i32)",
            """
        (tree_size(p), tree_fold(|count, leaf| count + length(leaf), 0, p),
         tree_fold(|count, _| count + 1, 0, p))""",
        )
    )
    count = 3 * 5 + 5 + 5 * 2 + 2 + 1
    same(program.main(model), (count, count, 5))


def test_tree_reduce_covers_every_float_and_tree_fold_goes_in_order(build, model):
    program = build(
        entry(
            "p: MODEL",
            "(f32, f32, f32)",
            """
        (tree_reduce((+), 0.0, tree_map(|x| x * x, p)), tree_reduce(max, f32.lowest, p),
         tree_fold(|total, leaf| 2.0 * total + sum(leaf) + leaf[length(leaf) / 2], 0.0, p))""",
        )
    )
    flat, total = ravel_pytree(model)[0], 0.0
    for leaf in map(np.ravel, jax.tree.leaves(model)):
        total = 2 * total + leaf.sum() + leaf[leaf.size // 2]
    same(program.main(model), (flat @ flat, flat.max(), total))


def test_a_gradient_has_the_structure_of_the_parameters(build, model, data):
    got = build(
        entry("p: MODEL, xs: [][i]f32, ys: [][o]f32", "MODEL", "grad(loss(_, xs, ys), p)")
    ).main(model, *data)
    assert jax.tree.structure(got) == jax.tree.structure(model)
    same(got, jax.grad(loss)(model, *data), TOL)


def test_an_sgd_step_with_an_l2_penalty(build, model, data):
    program = build(
        entry(
            "p: MODEL, xs: [][i]f32, ys: [][o]f32",
            "MODEL",
            """
        let l2(q) = tree_fold(|total, leaf| total + sum(map(|x| x * x, leaf)), 0.0, q)
        in sgd(0.1, p, grad(|q| loss(q, xs, ys) + 0.5 * l2(q), p))""",
        )
    )
    slope = jax.grad(
        lambda p: loss(p, *data) + 0.5 * sum((leaf**2).sum() for leaf in jax.tree.leaves(p))
    )(model)
    same(program.main(model, *data), sgd(0.1, model, slope), TOL)


def test_derivatives_pass_through_the_tree_functions(build, model):
    program = build(
        entry(
            "p: MODEL",
            "MODEL",
            """
        grad(|q| let mirrored = tree_unflatten(q, reverse(tree_flatten(q)))
                 in tree_reduce((+), 0.0, tree_zip_with((*), mirrored, tree_map(|x| exp(x), q))),
                     p)""",
        )
    )
    flat, unravel = ravel_pytree(model)
    same(program.main(model), unravel(jax.grad(lambda v: v[::-1] @ jnp.exp(v))(flat)), TOL)


def test_an_array_of_records_has_one_leaf_per_field(build, rng):
    program = build("""
        type stack = ([]{w: []f32, b: f32}, (f32, []f32))
        entry main(t: stack) ([]f32, i32, stack) =
          (tree_flatten(t), tree_fold(|count, _| count + 1, 0, t),
           tree_unflatten(t, map((* 2.0), tree_flatten(t))))
    """)
    for depth in (3, 0):
        tree = (
            {"w": f32(rng.random((depth, 4))), "b": f32(rng.random(depth))},
            (np.float32(7), f32(rng.random(2))),
        )
        same(program.main(tree), (ravel_pytree(tree)[0], 4, jax.tree.map(lambda x: 2 * x, tree)))


def test_other_parts_pass_through_from_the_first_tree(build):
    program = build("""
        type state = {steps: i32, frozen: bool, ids: []i32, xs: []f32}
        entry main(a: state, b: state) (state, i32, []f32) =
          (tree_zip_with((-), a, b), tree_size(a), tree_flatten(b))
    """)
    a = {"steps": 3, "frozen": True, "ids": i32([1, 2, 3]), "xs": f32([10, 20])}
    b = {"steps": 9, "frozen": False, "ids": i32([7, 8, 9]), "xs": f32([1, 2])}
    same(program.main(a, b), (a | {"xs": [9.0, 18.0]}, 2, [1.0, 2.0]))


def test_a_map_gives_one_gradient_tree_per_example(build, model, data):
    program = build(
        entry(
            "p: MODEL, xs: [][i]f32, ys: [][o]f32",
            "([]MODEL, []f32)",
            """
        let slopes = map2(|x, y| grad(cost(_, x, y), p), xs, ys)
        in (slopes, map(|g| tree_reduce((+), 0.0, tree_map(|x| x * x, g)), slopes))""",
        )
    )
    slopes = jax.vmap(jax.grad(loss), (None, 0, 0))(model, *data)
    same(
        program.main(model, *data),
        (slopes, jax.vmap(lambda g: (ravel_pytree(g)[0] ** 2).sum())(slopes)),
        TOL,
    )


def test_a_scan_carries_a_tree_and_is_differentiated_through_its_updates(build, model, data):
    program = build(
        entry(
            "p: MODEL, xs: [][i]f32, ys: [][o]f32",
            "((MODEL, []f32), f32)",
            """
        let train(rate: f32) =
          scan_carry(|q, (x, y)| let (c, g) = value_and_grad(cost(_, x, y), q)
            in (sgd(rate, q, g), c), p, zip(xs, ys))
        in (train(0.05), grad(|rate| sum(train(rate).1), 0.05))""",
        )
    )

    def train(rate):
        return jax.lax.scan(
            lambda p, xy: (sgd(rate, p, jax.grad(loss)(p, *xy)), loss(p, *xy)), model, data
        )

    same(
        program.main(model, *data),
        (train(0.05), jax.grad(lambda rate: train(rate)[1].sum())(0.05)),
        TOL,
    )


@pytest.mark.parametrize(
    "sizes, batch, steps",
    [
        pytest.param((3, 5, 2), 6, 10, id="small"),
        pytest.param((784, 256, 10), 64, 10, id="large", marks=pytest.mark.device),
    ],
)
def test_training_an_mlp_follows_jax(build, rng, sizes, batch, steps):
    program = build(
        entry(
            "p: MODEL, xs: [][i]f32, ys: [][o]f32, steps: i32",
            "(MODEL, f32)",
            """
        let trained = loop p for t < steps do sgd(0.05, p, grad(loss(_, xs, ys), p))
        in (trained, loss(trained, xs, ys))""",
        )
    )
    start = want = make_model(rng, *sizes)
    xs, ys = f32(rng.normal(size=(batch, sizes[0]))), f32(rng.normal(size=(batch, sizes[2])))
    slope = jax.jit(jax.grad(loss))
    for _ in range(steps):
        want = sgd(0.05, want, slope(want, xs, ys))
    got = program.main(start, xs, ys, steps)
    same(got, (want, loss(want, xs, ys)), TOL)
    assert got[1] < 0.9 * loss(start, xs, ys)


@pytest.mark.device
def test_a_tree_stays_on_the_device_between_training_steps(build, model, data):
    program = build(
        entry(
            "p: MODEL, xs: [][i]f32, ys: [][o]f32", "MODEL", "sgd(0.1, p, grad(loss(_, xs, ys), p))"
        )
    )
    got, want, on_device = model, model, wyn.to_device(data)
    for _ in range(3):
        got, want = program.main(got, *on_device), sgd(0.1, want, jax.grad(loss)(want, *data))
    assert not isinstance(got["first"]["w"], np.ndarray)
    same(got, want, TOL)


def test_trees_that_do_not_fit_are_errors(build):
    with pytest.raises(wyn.CompileError) as caught:
        build("entry main(a: {x: f32}, b: {y: f32}) {x: f32} =\n  tree_zip_with((+), a, b)")
    assert caught.value.line == 2
    program = build("""type t = (f32, []f32)  entry main(a: t, b: t, flat: []f32) (t, t) =
        (tree_zip_with((+), a, b),
         tree_unflatten(a, flat))""")
    a = (1.0, [2.0, 3.0])
    for b, flat, line in [
        ((1.0, [2.0]), [7.0, 8.0, 9.0], 2),
        (a, [7.0, 8.0], 3),
        (a, [7.0, 8.0, 9.0, 10.0], 3),
    ]:
        with pytest.raises(wyn.RunError) as caught:
            program.main(a, b, flat)
        assert caught.value.line == line
    same(program.main(a, a, [7.0, 8.0, 9.0]), ((2.0, [4.0, 6.0]), (7.0, [8.0, 9.0])))
