"""Convolution, pooling and attention against JAX, on values and gradients."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

import wyn


def agree(rng, source, reference, *args):
    """The source defines `f` of an `input`, which is `args`."""
    source += """
      entry main(x: input, w: []f32) ([]f32, input) = vjp2(|x| tree_flatten(f(x)), x, w)"""
    args = jax.tree.map(np.float32, args)
    w = np.float32(rng.normal(size=jax.eval_shape(reference, *args).size))

    def pulled(*args):
        y, back = jax.vjp(lambda *args: reference(*args).ravel(), *args)
        return y, back(w)

    got, want = wyn.compile(source, backend="interp").main(args, w), jax.jit(pulled)(*args)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, 1e-4, 1e-4), got, want)


def convolved(p, x, stride, padding):
    axes = "HW"[: x.ndim - 1]
    layout, n = (f"N{axes}C", f"{axes}IO", f"N{axes}C"), len(axes)
    edges = [(padding, padding)] * n
    sums = lax.conv_general_dilated(x[None], p["w"], [stride] * n, edges, dimension_numbers=layout)
    return sums[0] + p["b"]


def both_pools(x):
    window = (*[2] * (x.ndim - 1), 1)
    means = lax.reduce_window(x, 0.0, lax.add, window, [1] * x.ndim, "VALID") / np.prod(window)
    return lax.reduce_window(means, -np.inf, lax.max, window, window, "VALID")


@pytest.mark.parametrize(("rank", "stride", "padding"), [(2, 2, 1), (1, 2, 2)])
def test_convolution_and_pooling(rng, rank, stride, padding):
    source = f"""type input = (nn.filter{rank}d<{"[], " * (rank + 2)}f32>, {"[]" * (rank + 1)}f32)
      def f((p, x): input) =
        nn.conv{rank}d(p, {stride}, {padding}, x)
        |> nn.avg_pool{rank}d(2, 1) |> nn.max_pool{rank}d(2, 2)"""
    p = {"w": rng.normal(size=(*(3, 2)[:rank], 3, 4)), "b": rng.normal(size=4)}
    x = rng.normal(size=(*(10, 9)[:rank], 3))
    agree(rng, source, lambda p, x: both_pools(convolved(p, x, stride, padding)), p, x)


def test_a_block_of_causal_attention(rng):
    source = """type input = (nn.projections<[], f32>, [][]f32)
      def f((p, table): input) =
        nn.causal_self_attention(p, 2, map(nn.rms_norm, nn.embedding(table, [2, 0, 2, 1, 3])))"""

    def reference(p, table):
        x = table[jnp.array([2, 0, 2, 1, 3])]
        x *= lax.rsqrt((x * x).mean(1, keepdims=True) + 1e-6)
        q, k, v = ((x @ p[name]["w"] + p[name]["b"]).reshape(5, 2, 3) for name in names[:3])
        mixed = jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(5, 6)
        return mixed @ p["output"]["w"] + p["output"]["b"]

    names = "query", "key", "value", "output"
    p = {name: {"w": rng.normal(size=(6, 6)) / 2, "b": rng.normal(size=6)} for name in names}
    agree(rng, source, reference, p, rng.normal(size=(4, 6)))


def test_a_query_that_sees_nothing_gives_zeros_and_no_gradient(interpret):
    main = interpret("""entry main(x: [][]f32, heads: i32) ([][]f32, [][]f32) =
      vjp2(|x| nn.masked_attention(heads, |i, j| j < i, x, x, x), x, ones_2d(2, 2))""")
    np.testing.assert_allclose(main([[1, 2], [3, 4]], 1), [[[0, 0], [1, 2]], [[1, 1], [0, 0]]])
    with pytest.raises(wyn.RunError, match="2 features do not divide into 3 heads"):
        main([[1, 2], [3, 4]], 3)


def test_dropout_keeps_the_mean(interpret):
    main = interpret("""entry main(rate: f32, x: [][]f32) ([][]f32, [][]f32) =
      vjp2(nn.dropout(random.key(0), rate, _), x, x)""")
    kept, slopes = main(0.2, np.ones((100, 100), np.float32))
    assert set(kept.flat) == {0, 1.25} and abs(kept.mean() - 1) < 0.02 and (kept == slopes).all()
    assert not np.any(main(1, np.ones((2, 2), np.float32)))
