"""Small MIR programs. Each takes a row `xs`, a number `k` and the matrix `a` that holds the row."""

from wyn.base.scalars import I32
from wyn.base.source import Site, Source, Span
from wyn.mir.builder import Builder
from wyn.mir.nodes import Filter, Reduce, Scan, Scatter, Stack
from wyn.mir.values import ONE, ZERO, Var, i32

SAMPLES = {}


def site(line=1, *, is_library=False):
    source = Source("library.wyn" if is_library else "test.wyn", "one\ntwo\nthree", is_library)
    return Site(Span(source, line, 1, line, 4), "main")


def function_of(body, *params, name="main", at=None):
    b = Builder(at or site())
    return b.finish(name, params, body(b, *params))


def over_vector(body, scalar=I32):
    n = Var(I32, name="n", is_natural=True)
    return function_of(lambda b, _, xs: body(b, xs), n, Var(scalar, (n,), "xs"))


def over_matrix(body):
    n, m = (Var(I32, name=name, is_natural=True) for name in "nm")
    return function_of(lambda b, _n, _m, a: body(b, a), n, m, Var(I32, (n, m), "a"))


def sample(body):
    SAMPLES[body.__name__] = body
    return body


def small(b, x, bound=5):
    return b.prim("mod", x, i32(bound))


def is_odd(b, x):
    return b.prim("eq", small(b, x, 2), ONE)


def each(b, xs, f):
    return b.map(xs.shape[0], lambda i: [f(b.index(xs, i))], "map")[0]


def iota(b, size):
    return b.map(size, lambda i: [i], "iota")[0]


def plus(b, neutral=ZERO):
    return b.operator([neutral], lambda x, y: [b.add(x[0], y[0])], commutes=True)


def affine(b):
    """Composes `x -> p * x + q`, which does not commute."""
    return b.operator([ONE, ZERO], lambda f, g: [b.mul(f[0], g[0]), b.add(b.mul(f[1], g[0]), g[1])])


def collect(b, xs, kind, operator, f=lambda x: (x,)):
    return b.par(xs.shape[0], lambda i: [kind(f(b.index(xs, i)), operator)], "reduce")


def digest(b, value):
    """One number that depends on every element, and on their order."""
    if not value.shape:
        return value

    def pair(x):
        return i32(31), b.add(digest(b, x), ONE)

    return collect(b, value, Reduce, affine(b), pair)[1]


def odd_ones(b, xs):
    def body(i):
        return [Filter((b.index(xs, i),), is_odd(b, b.index(xs, i)))]

    return b.par(xs.shape[0], body, "filter")[0]


@sample
def several_outputs(b, xs, k, a):
    total, running, compose = plus(b), plus(b), affine(b)

    def body(i):
        x = b.index(xs, i)
        pair = (b.prim("or", x, ONE), k)
        return [Stack((x, k, xs)), Reduce((x,), total), Scan((x,), running), Scan(pair, compose)]

    return b.par(xs.shape[0], body, "map")


@sample
def reads_out_of_range(b, xs, k, a):
    return [b.index(xs, k), b.index(a, k), each(b, xs, lambda x: b.index(a, x, k))]


@sample
def rows_combined(b, xs, k, a):
    def add_rows(x, y):
        return b.map(xs.shape[0], lambda j: [b.add(b.index(*x, j), b.index(*y, j))], "map")

    return [
        *collect(b, a, Reduce, b.operator([xs], add_rows)),
        *collect(b, a, Scan, b.operator([b.zeros(I32, xs.shape)], add_rows)),
    ]


@sample
def filters(b, xs, k, a):
    kept = odd_ones(b, xs)
    rows = b.par(a.shape[0], lambda i: [Filter((b.index(a, i),), is_odd(b, b.add(i, k)))], "filter")
    return [kept, kept.shape[0], b.index(kept, ONE), *rows]


@sample
def scatters(b, xs, k, a):
    def shifted_sum(x, y):
        return [b.sub(b.add(x[0], y[0]), k)]

    def into(destination, operator, indices, value=lambda x: x):
        def body(i):
            x = b.index(xs, i)
            return [Scatter((value(x),), indices(x), (destination,), operator)]

        return b.par(xs.shape[0], body, "scatter")[0]

    return [
        into(xs, None, lambda x: (x,)),
        into(xs, plus(b), lambda x: (small(b, x),)),
        into(xs, b.operator([k], shifted_sum), lambda x: (b.sub(small(b, x), ONE),)),
        into(a, plus(b), lambda x: (small(b, x, 3), k)),
        into(a, None, lambda x: (x,), lambda _: xs),
    ]


@sample
def inner_sizes_differ(b, xs, k, a):
    def table(x):
        rows = b.full((small(b, k, 3),), iota(b, small(b, x)))
        return digest(b, b.reshape(rows, (b.mul(*rows.shape),)))

    return [each(b, xs, table)]


@sample
def branches_between_arrays(b, xs, k, a):
    def chosen(x):
        same = b.if_(is_odd(b, x), lambda: [xs], lambda: [b.update(xs, [x], k)])
        differing = b.if_(is_odd(b, x), lambda: [odd_ones(b, xs)], lambda: [iota(b, small(b, x))])
        return digest(b, b.literal([digest(b, *same), digest(b, *differing), x]))

    return [each(b, xs, chosen), *b.if_(is_odd(b, k), lambda: [xs], lambda: [b.literal([k])])]


@sample
def guarded_check(b, xs, k, a):
    def quotient(x):
        b.check(b.prim("ne", x, ZERO), "division by zero")
        return [b.div(k, x)]

    return [each(b, xs, lambda x: b.if_(is_odd(b, x), lambda: quotient(x), lambda: [x])[0])]


@sample
def loops_of_differing_counts(b, xs, k, a):
    def step(i, carries):
        first, second, total = carries
        return [second, b.update(first, [i], total), b.add(b.index(first, i), b.mul(total, i))]

    def looped(x):
        forward = b.loop(small(b, x), [xs, iota(b, xs.shape[0]), k], step)
        backward = b.loop(small(b, x), forward, step, reverse=True)
        return digest(b, b.literal([digest(b, value) for value in forward + backward]))

    return [each(b, xs, looped)]


@sample
def carry_that_changes_size(b, xs, k, a):
    def shrink(carries):
        return [odd_ones(b, each(b, carries[0], lambda x: b.div(b.prim("abs", x), i32(2))))]

    def grow(i, carries):
        size = b.size(b.add(carries[0].shape[0], small(b, b.add(i, k), 3)))
        return b.map(size, lambda j: [b.add(j, b.index(carries[0], j))], "map")

    shrunk = b.while_([xs], lambda carries: b.prim("lt", ONE, carries[0].shape[0]), shrink)
    return [*shrunk, *b.loop(small(b, k), shrunk, grow)]


@sample
def loop_rows(b, xs, k, a):
    def step(i, carries):
        return [b.update(carries[0], [i], k), carries[0], b.index(carries[0], i)]

    return [*b.loop(small(b, k), [xs], step), *b.loop(xs.shape[0], [xs], step, reverse=True)]


@sample
def old_values_survive_updates(b, xs, k, a):
    first = b.update(a, [ZERO], xs)
    row = b.index(first, k)
    second = b.update(first, [k, ZERO], k)
    return [row, second, b.update(b.update(second, [ONE, ONE], k), [ZERO], row)]


@sample
def calls(b, xs, k, a):
    callee = over_vector(lambda b, ys: [odd_ones(b, ys), b.update(ys, [ZERO], i32(7)), ys])
    return b.call(callee, [xs.shape[0], xs])


def at_depth(body, depth):
    """`body`, inside `depth` maps. Inside any, each result is digested, as sizes may differ."""

    def digests(b, a, i, k):
        return [digest(b, value) for value in body(b, b.index(a, i), k, a)]

    def main(b, a):
        if depth == 0:
            return body(b, b.index(a, ZERO), b.index(a, ONE, ONE), a)
        if depth == 1:
            return b.map(a.shape[0], lambda i: digests(b, a, i, b.index(a, i, ZERO)), "map")
        return b.map(
            a.shape[0], lambda i: b.map(i32(3), lambda j: digests(b, a, i, j), "map"), "map"
        )

    return over_matrix(main)
