"""Entries made from entries, and calls of `def`s."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import wyn

SOURCE = """
type shape = #dot | #disc(f32)
entry loss<[n]>(p: {w: [n]f32, k: i32}, xs: [n]f32) f32 =
  f32(p.k) * sum(map2(|w, x| w * w * x, p.w, xs))
entry noted(x: f32, xs: []f32) (f32, []f32) =
  (x * x, map(|y| sqrt(x - 2.0) + y, filter((> 0.0), xs)))
entry layer<[n]>(w: [][n]f32, x: [n]f32) {y: []f32, s: f32} =
  {y = map(|row| sum(map2((*), row, x)), w), s = x[0] * x[1]}
entry area(s: shape) f32 = match s case #dot -> 0.0 case #disc(r) -> 3.0 * r * r
entry rooted(a: f32, b: f32) f32 = sqrt(a) + b * b
def twice<T>(x: T) = x + x
def norm<F>(xs: []F) F = sqrt(sum(map(|x| x * x, xs)))
def scale<[n]>(k: f32, xs: [n]f32, ys: [n]f32) = map2(|x, y| k * x + y, xs, ys)
def first<T>(xs: []T) T = xs[0]
def swap((a, b)) = (b, a)
def apply(f, x) = f(x)
def answer = 42
module m = { def inner(x: u8) = x + 1 }
"""
P, XS = {"w": np.float32([1, 2]), "k": 2}, np.float32([3, 4])
W = np.float32([[1, 2], [3, 4], [5, 6]])


@pytest.fixture(scope="module")
def program():
    return wyn.compile(SOURCE, "interp")


def test_gradients_have_the_structure_of_their_parameters(program):
    np.testing.assert_equal(wyn.grad(program.loss)(P, XS), {"w": [12, 32], "k": 0})
    value, (slope, _) = wyn.value_and_grad(program.loss, ["xs", "p"])(P, xs=XS)
    assert value == 38 and slope.tolist() == [2, 8]
    assert wyn.grad(program.area)(wyn.Variant("disc", 2)) == wyn.Variant("disc", 12)
    assert wyn.grad(program.loss) is wyn.grad(program.loss, "p")


def test_an_auxiliary_result_is_passed_on_and_not_differentiated(program):
    np.testing.assert_equal(wyn.grad(program.noted, has_aux=True)(2, [-1, 5]), (4, [5]))
    np.testing.assert_equal(wyn.value_and_grad(program.noted, has_aux=True)(2, [5]), ((4, [5]), 4))
    np.testing.assert_equal(wyn.jvp(program.noted, has_aux=True)(2, [5], 3), (4, 12, [5]))
    np.testing.assert_equal(wyn.vjp(program.noted, has_aux=True)(2, [5], cotangent=3), (4, 12, [5]))


@pytest.mark.parametrize("mode", ["reverse", "forward"])
def test_a_jacobian_has_a_gradient_for_each_number(program, mode):
    found = wyn.jacobian(program.layer, ["w", "x"], mode=mode)(W, XS)
    by_w = np.eye(3)[:, :, None] * XS
    np.testing.assert_equal(found, {"y": (by_w, W), "s": (np.zeros((3, 2)), [4, 3])})


def test_transformations_compose_compile_and_pickle(build):
    hessians = wyn.vmap(wyn.jacobian(wyn.grad(build(SOURCE).rooted, "b"), "b"), "b")
    assert hessians(1, [1, 2, 3]).tolist() == [2, 2, 2]
    clone = pickle.loads(pickle.dumps(hessians))
    assert clone(1, np.ones(20)).tolist() == [2] * 20 and "@compute" in clone.wgsl


def test_a_transformation_is_cached_apart_from_others():
    for _ in range(2):
        rooted = wyn.compile(SOURCE, "gpu").rooted
        assert [wyn.grad(rooted, name)(4, 3) for name in "ab"] == [0.25, 6]


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda p: wyn.grad(p.loss, "x"), "did you mean `xs`"),
        (lambda p: wyn.grad(p.loss, 0), "a parameter's name"),
        (lambda p: wyn.grad(p.loss, has_aux=True), "a pair"),
        (lambda p: wyn.grad(p.layer), "one float"),
        (lambda p: wyn.vmap(p.loss, ["xs", "xs"]), "twice"),
        (lambda p: wyn.vmap(p.rooted)([1, 2], [1, 2, 3]), "makes `batch` 2"),
        (lambda p: wyn.grad(len), "takes an entry"),
        (lambda p: p.apply(1, 2), "takes or gives a function"),
        (lambda p: p.scale(1, [1], [1, 2]), "makes `n` 1"),
        (lambda p: p.twice({"a": 1}), "needs a number"),
        (lambda p: p.twice("one"), "`x` is 'one'"),
        (lambda p: p.twice(), "no argument is given for `x`"),
    ],
)
def test_misuse_is_explained(program, make, message):
    with pytest.raises(wyn.ArgumentError, match=message):
        make(program)


def test_check_grad_blames_only_the_parameter_with_the_nan(program):
    for a in (0.0, -1.0):
        with pytest.raises(wyn.GradientError, match="`a`") as caught:
            wyn.check_grad(program.rooted, a, 3.0)
        assert "`b`" not in str(caught.value)
    assert wyn.check_grad(wyn.grad(program.rooted), 2.0, 3.0)
    assert wyn.check_grad(program.norm, [3.0, 4.0])


def test_a_def_takes_its_types_from_its_arguments(program):
    for given, dtype in [(2, "i4"), (2.0, "f4"), (np.float64(2), "f8"), (np.uint8(2), "u1")]:
        assert program.twice(given) == 4 and program.twice(given).dtype == dtype
    assert program.norm([3, 4]) == program.norm(np.array([3, 4])) == 5
    assert program.scale(2, np.ones(2), ys=[1, 2]).dtype == np.float32
    assert program.first([{"a": 1, "b": 2}, {"a": 0.5, "b": 3}]) == {"a": 1, "b": 2}
    assert program.first({"a": [1, 2], "b": [True, False]}) == {"a": 1, "b": True}
    assert program.first([wyn.Variant("a", 1), wyn.Variant("b")]) == wyn.Variant("a", 1)
    assert program.swap((1, True)) == (True, 1)
    assert program.answer() == 42 and program["m.inner"](255) == 0
    assert "twice" not in list(program)


def test_a_parameter_with_no_type_takes_that_of_its_argument():
    source = """
        def k = 2
        def square(x) = x * x
        def norm(xs) = sqrt(sum(xs * xs))
        def steps(n) = iota(n) * k
        def scaled(x) = f32.pi * x * f32(k)
        def k = 3
        def sum(xs: []f64) = xs[0]
    """
    program = wyn.compile(source, "interp")
    assert (program.square(3), program.square(2.5)) == (9, 6.25)
    assert program.square([[1.5, 2]]).tolist() == [[2.25, 4]]
    assert program.norm(np.float64([1, 1])) == np.sqrt(2)
    assert program.steps(np.int64(2)).tolist() == [0, 2]
    assert_allclose(program.scaled([1.0]), [2 * np.pi], 1e-6)
    assert wyn.grad(program.square)(3) == 6


def test_a_def_is_transformed_and_pickled_like_an_entry():
    program = pickle.loads(pickle.dumps(wyn.compile("def cube<T>(x: T) = x * x * x", "gpu")))
    slopes = pickle.loads(pickle.dumps(wyn.vmap(wyn.grad(program.cube))))
    assert_allclose(slopes([1.0, 2]), [3, 12])
    assert wyn.jvp(program.cube)(2.0, 1.0) == (8, 12)
    assert pickle.loads(pickle.dumps(program.cube.entry(1)))(3) == 27
