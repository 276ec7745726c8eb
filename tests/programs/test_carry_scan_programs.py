"""Carry scans, forward and differentiated, against jax.lax.scan."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from black_box import f32, same
from jax.lax import scan

import wyn

jax.config.update("jax_platforms", "cpu")

TOL = 2e-3

PRELUDE = """
def add(a: []f32, b: []f32) []f32 = map2((+), a, b)
def squash(a: []f32) []f32 = map(|x| tanh(x), a)
def logistic(x: f32) f32 = 1.0 / (1.0 + exp(-x))
def times<[i], [o]>(v: [i]f32, w: [i][o]f32) [o]f32 =
  map(|column| sum(map2((*), v, column)), transpose(w))
def both<A>(x: A) (A, A) = (x, x)
"""


def both(x):
    return x, x


def type_of(tree):
    if isinstance(tree, dict):
        return "{" + ", ".join(f"{name}: {type_of(part)}" for name, part in tree.items()) + "}"
    if isinstance(tree, tuple):
        return "(" + ", ".join(map(type_of, tree)) + ")"
    return "[]" * np.ndim(tree) + "f32"


@pytest.fixture
def check(build, rng):
    """Check a Wyn body's value, and both its derivatives in every input, against JAX.

    Each keyword names an input and gives its shape, to be filled at random, or its value.
    """

    def noise(shape):
        return f32(rng.normal(size=shape) / 2)

    def call(body, reference, prelude="", **inputs):
        x = {
            name: noise(given) if isinstance(given, tuple) else given
            for name, given in inputs.items()
        }
        y, back = jax.vjp(lambda x: reference(**x), x)
        dx, dy = jax.tree.map(lambda leaf: noise(np.shape(leaf)), (x, y))
        program = build(f"""{PRELUDE}{prelude}
            def f(input: {type_of(x)}) {type_of(y)} = let {{{", ".join(x)}}} = input in {body}
            entry value(x: {type_of(x)}) {type_of(y)} = f(x)
            entry backward(x: {type_of(x)}, dy: {type_of(y)}) {type_of(x)} = vjp(f, x, dy)
            entry forward(x: {type_of(x)}, dx: {type_of(x)}) {type_of(y)} = jvp(f, x, dx)
        """)
        same(program.value(x), y, TOL)
        same(program.backward(x, dy), back(dy)[0], TOL)
        same(program.forward(x, dx), jax.jvp(lambda x: reference(**x), (x,), (dx,))[1], TOL)

    return call


# The basics


@pytest.mark.parametrize(
    "call, xs, final, ys",
    [
        pytest.param(
            "scan_carry(|c, x| (c + x, c + x), 0.0, xs)",
            [1, 2, 3, 4, 5],
            15,
            [1, 3, 6, 10, 15],
            id="running_sum",
        ),
        pytest.param(
            "scan_carry(|c, x| (c * x, c * x), 1.0, xs)",
            [1, 2, 3, 4],
            24,
            [1, 2, 6, 24],
            id="running_product",
        ),
        pytest.param(
            "scan_carry_rev(|c, x| (c + x, c + x), 0.0, xs)",
            [1, 2, 3, 4, 5],
            15,
            [15, 14, 12, 9, 5],
            id="reverse",
        ),
        pytest.param(
            "scan_states(|c, x| x - c, 10.0, xs)",
            [1, 2, 3],
            -8,
            [-9, 11, -8],
            id="states_of_a_non_associative_step",
        ),
        pytest.param(
            "scan_carry(|c, x| (c + x, c + x), 0.0, xs)", [5], 5, [5], id="single_element"
        ),
        pytest.param("scan_carry(|c, x| (c + x, c), 7.0, xs)", [], 7, [], id="empty"),
        pytest.param(
            "scan_carry(|c, _| (2.0 * c, c), xs[0], iota(4))",
            [3],
            48,
            [3, 6, 12, 24],
            id="step_count_without_input",
        ),
    ],
)
def test_scalar_carries(build, call, xs, final, ys):
    same(build(f"entry main(xs: []f32) (f32, []f32) = {call}").main(xs), (float(final), f32(ys)))


def test_cumulative_sum_product_and_maximum(check):
    check(
        "(cumsum(xs), cumprod(map((+ 1.0), xs)), cummax(xs))",
        lambda xs: (jnp.cumsum(xs), jnp.cumprod(xs + 1), jax.lax.cummax(xs)),
        xs=(9,),
    )


@pytest.mark.parametrize("length", [0, 1, 5])
@pytest.mark.parametrize("name", ["scan_carry", "scan_carry_rev"])
def test_an_array_carry_in_either_direction_and_at_any_length(check, name, length):
    check(
        f"{name}(|c, x| (squash(add(c, x)), c), init, xs)",
        lambda init, xs: scan(
            lambda c, x: (jnp.tanh(c + x), c), init, xs, reverse=name.endswith("rev")
        ),
        init=(4,),
        xs=(length, 4),
    )


def test_an_empty_scan_keeps_the_inner_shape_of_its_outputs(build):
    program = build("""
        entry main<[t], [d], [o]>(init: [d]f32, xs: [t][d]f32, ws: [o]f32) ([d]f32, [t][o]f32) =
          scan_carry(|c, x| (map2((+), c, x), map(|w| w * c[0], ws)), init, xs)
    """)
    same(program.main(np.ones(4), np.zeros((0, 4)), np.ones(3)), (np.ones(4), np.zeros((0, 3))))


def test_carry_input_and_output_may_mix_integers_booleans_and_floats(build):
    program = build("""
        entry main(resets: []bool, xs: []f32) ({count: i32, total: f32}, [](f32, bool)) =
          scan_carry(|{count, total}, (reset, x)|
                       let (count, total) = if reset then (1, x) else (count + 1, total + x)
                       in ({count, total}, (total / f32(count), count > 1)),
                     {count = 0, total = 0.0}, zip(resets, xs))
    """)
    got = program.main([False, False, True, False], [1.0, 3.0, 10.0, 20.0])
    same(got, ({"count": 2, "total": 30.0}, ([1.0, 2.0, 10.0, 15.0], [False, True, False, True])))


def test_carries_and_outputs_of_several_dimensions(check):
    check(
        "scan_carry(|c, x| let next = map2(|a, b| squash(add(a, b)), c, x) "
        "in (next, [transpose(next), transpose(c)]), init, xs)",
        lambda init, xs: scan(
            lambda c, x: (jnp.tanh(c + x), jnp.stack([jnp.tanh(c + x).T, c.T])), init, xs
        ),
        init=(2, 3),
        xs=(4, 2, 3),
    )


def test_scanning_another_axis(check):
    check(
        "scan_states(|c, x| squash(add(c, x)), init, move_axis(1, xs))",
        lambda init, xs: scan(lambda c, x: both(jnp.tanh(c + x)), init, xs.T),
        init=(3,),
        xs=(3, 5),
    )


# Sequence models


def test_an_rnn(check):
    check(
        "scan_carry(|h, x| both(squash(add(times(h, wh), times(x, wx)))), init, xs)",
        lambda wh, wx, init, xs: scan(lambda h, x: both(jnp.tanh(h @ wh + x @ wx)), init, xs),
        wh=(8, 8),
        wx=(4, 8),
        init=(8,),
        xs=(10, 4),
    )


def test_outputs_shaped_unlike_the_carry(check):
    def reference(wo, init, xs):
        return scan(lambda h, x: (jax.nn.relu(h + x), jax.nn.relu(h + x) @ wo), init, xs)

    check(
        "scan_carry(|h, x| let next = map(|v| max(v, 0.0), add(h, x)) "
        "in (next, times(next, wo)), init, xs)",
        reference,
        wo=(16, 4),
        init=(16,),
        xs=(5, 16),
    )


def test_an_lstm_with_a_record_carry(check):
    prelude = """
        def lstm<[n]>(w: [][]f32, b: []f32, state: {hidden: [n]f32, cell: [n]f32}, x: []f32) =
          let gates = unflatten(4, n, add(times(state.hidden ++ x, w), b))
          let cell = map4(|i, f, g, c| logistic(f) * c + logistic(i) * tanh(g), gates[0], gates[1],
              gates[2], state.cell)
          let hidden = map2(|o, c| logistic(o) * tanh(c), gates[3], cell)
          in ({hidden, cell}, hidden)
    """

    def reference(w, b, hidden, cell, xs):
        def step(state, x):
            i, f, g, o = jnp.split(jnp.concatenate([state["hidden"], x]) @ w + b, 4)
            cell = jax.nn.sigmoid(f) * state["cell"] + jax.nn.sigmoid(i) * jnp.tanh(g)
            hidden = jax.nn.sigmoid(o) * jnp.tanh(cell)
            return {"hidden": hidden, "cell": cell}, hidden

        return scan(step, {"hidden": hidden, "cell": cell}, xs)

    check(
        "scan_carry(lstm(w, b, _, _), {hidden, cell}, xs)",
        reference,
        prelude,
        w=(7, 16),
        b=(16,),
        hidden=(4,),
        cell=(4,),
        xs=(10, 3),
    )


def test_a_bidirectional_rnn(check):
    def reference(init, xs):
        passes = [
            scan(lambda h, x: both(jnp.tanh(h + x)), init, xs, reverse=reverse)[1]
            for reverse in (False, True)
        ]
        return jnp.concatenate(passes, 1)

    check(
        """let cell(h, x) = both(squash(add(h, x)))
             in map2(|a, b| a ++ b, scan_carry(cell, init, xs).1,
                 scan_carry_rev(cell, init, xs).1)""",
        reference,
        init=(8,),
        xs=(10, 8),
    )


def test_attention_accumulated_over_blocks_of_keys_and_values(check):
    prelude = """
        def attend(query: []f32, context: []f32, (k: [][]f32, v: [][]f32)) =
          let scores = map(|s| exp(s), times(query, transpose(k)))
          let total = sum(scores)
          in both(add(context, times(map(|s| s / total, scores), v)))
    """
    check(
        "scan_carry(attend(query, _, _), init, zip(keys, values))",
        lambda query, init, keys, values: scan(
            lambda c, kv: both(c + jax.nn.softmax(kv[0] @ query) @ kv[1]), init, (keys, values)
        ),
        prelude,
        query=(4,),
        init=(2,),
        keys=(5, 3, 4),
        values=(5, 3, 2),
    )


def test_the_gradient_of_the_final_carry_plus_all_outputs(build, rng):
    program = build(
        PRELUDE
        + """
        def loss((init: []f32, xs: [][]f32)) f32 =
          let (final, ys) = scan_carry(|c, x| both(add(c, x)), init, xs)
          in sum(final) + sum(flatten(ys))
        entry main(init: []f32, xs: [][]f32) ([]f32, [][]f32) = grad(loss, (init, xs))
    """
    )
    uses = np.tile(
        [[6.0], [5.0], [4.0], [3.0], [2.0]], 4
    )  # each x is in every later output, and in the final carry
    same(program.main(np.zeros(4), rng.normal(size=(5, 4))), (np.full(4, 6.0), uses))


def test_the_gradient_agrees_with_finite_differences(build):
    program = build(
        PRELUDE
        + """
        entry main(xs: [][]f32) [][]f32 =
          grad(|v| sum(scan_states(|c, x| map(logistic, add(c, x)), [0.0, 0.0], v).0), xs)
    """
    )

    def loss(xs):
        carry = np.zeros(2)
        for x in xs:
            carry = 1 / (1 + np.exp(-carry - x))
        return carry.sum()

    xs = np.arange(1, 9).reshape(4, 2) / 10
    slopes = [
        (loss(xs + nudge) - loss(xs - nudge)) / 2e-5 for nudge in 1e-5 * np.eye(8).reshape(8, 4, 2)
    ]
    same(program.main(xs), np.reshape(slopes, (4, 2)))


# Composition


@pytest.mark.parametrize("batch", [1, 32, pytest.param(3000, marks=pytest.mark.device)])
def test_a_map_over_a_batch_of_scans(check, batch):
    check(
        "map(|xs| scan_states(|c, x| squash(add(c, x)), init, xs).0, batch)",
        lambda init, batch: jax.vmap(
            lambda xs: scan(lambda c, x: both(jnp.tanh(c + x)), init, xs)[0]
        )(batch),
        init=(8,),
        batch=(batch, 10, 8),
    )


def test_a_scan_inside_a_scan(check):
    def reference(init, xs):
        return scan(
            lambda c, row: both(scan(lambda d, x: both(0.9 * d + jnp.tanh(x * d + x)), c, row)[0]),
            init,
            xs,
        )

    check(
        "scan_carry(|c, row| both(scan_carry(|d, x| both(0.9 * d + tanh(x * d + x)), c, row).0), "
        "init, xs)",
        reference,
        init=(),
        xs=(10, 8),
    )


def test_a_while_loop_inside_a_scan_inside_a_while_loop(check):
    def reference(xs):
        while xs.sum() < 20:
            carry, ys = 0.0, []
            for x in xs:
                carry = carry + x
                while carry > 2:
                    carry = carry * 0.6
                ys.append(carry + x)
            xs = jnp.stack(ys)
        return xs

    check(
        """loop xs while sum(xs) < 20.0 do
               scan_carry(|c, x| let d = loop d = c + x while d > 2.0 do d * 0.6
                 in (d, d + x), 0.0, xs).1""",
        reference,
        xs=f32([0.7, 1.9, 0.4, 3.1]),
    )


def test_a_scan_equals_the_loop_written_by_hand(check):
    def reference(init, xs):
        return both(scan(lambda c, x: (jnp.tanh(c + x), c), init, xs))

    check(
        """(scan_carry(|c, x| (squash(add(c, x)), c), init, xs),
              loop (c, ys) = (init, xs) for i < length(xs) do
                (squash(add(c, xs[i])), ys with [i] = c))""",
        reference,
        init=(3,),
        xs=(20, 3),
    )


# Length


@pytest.mark.device
def test_ten_thousand_steps(check):
    check(
        "scan_carry(|c, x| both(map2(|a, b| a * 0.99 + b * 0.01, c, x)), init, xs)",
        lambda init, xs: scan(lambda c, x: both(c * 0.99 + x * 0.01), init, xs),
        init=(8,),
        xs=(10_000, 8),
    )


@pytest.mark.parametrize(
    "hint",
    ["unroll(1)", "unroll(4)", "unroll(16)", "checkpoint(1)", "checkpoint(4)", "checkpoint(100)"],
)
def test_hints_change_no_value_and_no_derivative(check, hint):
    def reference(init, xs):
        return tuple(
            scan(lambda c, x: (jnp.tanh(c + x), c), init, xs, reverse=reverse)
            for reverse in (False, True)
        )

    check(
        f"""let cell(c, x) = (squash(add(c, x)), c)
              in (#[{hint}] scan_carry(cell, init, xs),
                  #[{hint}] scan_carry_rev(cell, init, xs))""",
        reference,
        init=(3,),
        xs=(11, 3),
    )


WIDE = """
def run(init: []f32, xs: []f32) f32 =
  let (final, ys) =
    HINT scan_carry(|c, x| (map(|v| v + 0.001 * x * (1.0 - v * v), c), c[0]), init, xs)
  in sum(map(|v| v * v, final)) + mean(ys)
entry value(init: []f32, xs: []f32) f32 = run(init, xs)
entry slope(init: []f32, xs: []f32) []f32 = grad(run(_, xs), init)
"""
STEPS = WIDTH = 4096
EVERY_CARRY = STEPS * WIDTH * 4  # bytes


def wide(init, xs):
    final, ys = scan(lambda c, x: (c + 0.001 * x * (1 - c * c), c[0]), init, xs)
    return (final * final).sum() + ys.mean()


def test_a_forward_scan_stores_one_carry_not_all_of_them(build, rng, activity):
    init, xs = f32(rng.uniform(-0.9, 0.9, WIDTH)), f32(rng.uniform(-0.5, 1, STEPS))
    same(build(WIDE.replace("HINT", "")).value(init, xs), wide(init, xs), TOL)
    assert max(activity.buffers, default=0) < EVERY_CARRY / 8


def test_checkpoints_give_the_same_gradient_from_much_smaller_buffers(build, rng, activity):
    init, xs = f32(rng.uniform(-0.9, 0.9, WIDTH)), f32(rng.uniform(-0.5, 1, STEPS))
    want = jax.grad(wide)(init, xs)
    same(build(WIDE.replace("HINT", "#[checkpoint(64)]")).slope(init, xs), want, TOL)
    assert max(activity.buffers, default=0) < EVERY_CARRY / 8
    same(build(WIDE.replace("HINT", "")).slope(init, xs), want, TOL)


@pytest.mark.device
@pytest.mark.parametrize("differentiate", [False, True], ids=["value", "gradient"])
def test_the_shader_does_not_grow_with_a_literal_length(build, rng, differentiate):
    def reference(xs):
        return scan(lambda c, x: (jnp.tanh(0.5 * c + x), c), jnp.zeros(8), xs)[1]

    sizes = []
    for length in (100, 1000, 10_000):
        program = build(
            PRELUDE
            + f"""
            def f(xs: [{length}][8]f32) =
              scan_carry(|c, x| (squash(add(map((* 0.5), c), x)), c), replicate(8, 0.0), xs).1
            entry main(xs: [{length}][8]f32) [{length}][8]f32 =
              {"vjp(f, xs, xs)" if differentiate else "f(xs)"}
        """
        )
        xs = f32(rng.normal(size=(length, 8)))
        ys, back = jax.vjp(reference, xs)
        same(program.main(xs), back(xs)[0] if differentiate else ys, TOL)
        sizes.append(len(re.sub(r"\d+", "0", program.main.wgsl)))  # the numbers in it may grow
    assert max(sizes) <= 1.25 * min(sizes)


# Errors. The sizes that must be shown are not on the faulty line, so quoting that line does
# not show them.


def numbers_in(error):
    return set(re.findall(r"\d+", str(error)))


@pytest.mark.parametrize("other", ["[53][59]f32", "[53]f32"], ids=["rank", "size"])
def test_a_step_that_changes_the_carrys_type_is_a_compile_error_showing_both(build, other):
    with pytest.raises(wyn.CompileError) as caught:
        build(f"""entry main(init: [47]f32, other: {other}, xs: []f32) []f32 =
            scan_carry(|c, x| (other, x), init, xs).1""")
    assert caught.value.line == 2
    assert {"47", "53"} <= numbers_in(caught.value)


def test_a_step_that_changes_the_carrys_size_is_a_run_time_error_showing_both(build):
    program = build("""entry main(init: []f32, k: i32, xs: []f32) ([]f32, []f32) =
        scan_carry(|c, x| (replicate(k, c[0] + x), x), init, xs)""")
    with pytest.raises(wyn.RunError) as caught:
        program.main(np.ones(97), 89, [1.0, 2.0])
    assert caught.value.line == 2
    assert {"97", "89"} <= numbers_in(caught.value)
    same(program.main(np.ones(3), 3, [1.0, 2.0]), ([4.0, 4.0, 4.0], [1.0, 2.0]))


def test_outputs_of_unequal_shape_are_a_run_time_error(build):
    program = build("""entry main(ks: []i32) (i32, [][]i32) =
        scan_carry(|c, k| (c + k, replicate(k, c)), 0, ks)""")
    with pytest.raises(wyn.RunError) as caught:
        program.main([2, 3])
    assert caught.value.line == 2
    same(program.main([2, 2]), (4, [[0, 0], [2, 2]]))


def test_an_axis_that_does_not_exist_is_a_compile_error_showing_the_type(build):
    with pytest.raises(wyn.CompileError) as caught:
        build("""entry main(xs: [10][8]f32) f32 =
            scan_states(|c, x| c + sum(x), 0.0, move_axis(2, xs)).0""")
    assert caught.value.line == 2
    assert "[10][8]f32" in str(caught.value)
