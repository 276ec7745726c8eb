"""Arrays of several dimensions, and operators inside operators."""

import numpy as np
import pytest
from black_box import f32, i32, refused_by_old_drivers, same

import wyn

device = pytest.mark.device


def shapes(small, large):
    """Parametrize over `shape`; the large ones need the device."""
    marked = [*small, *(pytest.param(shape, marks=device) for shape in large)]
    return pytest.mark.parametrize("shape", marked, ids=lambda shape: "x".join(map(str, shape)))


LOPSIDED = [(1, 100_000), (100_000, 1), (3, 50_000), (1001, 1003)]
all_shapes = shapes([(0, 4), (3, 0), (1, 1), (5, 7), (2, 257), (257, 2)], LOPSIDED)


@all_shapes
def test_nested_maps_and_transpose(build, rng, shape):
    program = build("""
        entry main<[n], [m]>(a: [n][m]i32, rows: [n]i32, columns: [m]i32) ([n][m]i32, [m][n]i32,
            []i32) =
          (map2(|row, r| map2(|x, c| x * r + c, row, columns), a, rows), transpose(a),
           flatten(transpose(a)))
    """)
    a, rows, columns = (i32(rng.integers(-99, 99, size)) for size in (shape, *shape))
    same(program.main(a, rows, columns), (a * rows[:, None] + columns, a.T, a.T.ravel()))


@all_shapes
def test_row_and_column_sums_and_row_scans(build, rng, shape):
    program = build("""
        entry main<[n], [m]>(a: [n][m]i32) ([n]i32, [m]i32, [n][m]i32) =
          (map(|row| reduce((+), 0, row), a), map(|column| sum(column), transpose(a)),
           map(|row| scan((+), 0, row), a))
    """)
    a = i32(rng.integers(-99, 99, shape))
    same(program.main(a), (a.sum(1), a.sum(0), a.cumsum(1)))


@shapes([(3, 0), (4, 300)], [(3, 50_000), (50_000, 3)])
def test_row_operators_keep_the_order_of_a_non_commutative_operator(build, rng, shape):
    program = build("""
        def latest(a: i32, b: i32) i32 = if b == 0 then a else b
        entry main<[n], [m]>(a: [n][m]i32) ([n]i32, [n][m]i32) =
          (map(reduce(latest, 0, _), a), map(scan(latest, 0, _), a))
    """)
    a = i32(rng.integers(1, 10**6, shape) * (rng.random(shape) < 0.3))
    padded = np.pad(a, [(0, 0), (1, 0)])
    want = np.take_along_axis(
        padded, np.maximum.accumulate((padded != 0) * np.arange(shape[1] + 1), 1), 1
    )
    same(program.main(a), (want[:, -1], want[:, 1:]))


@shapes([(0, 4), (3, 0), (9, 5)], [(20_000, 3), (3, 20_000)])
def test_reduce_and_scan_whose_elements_are_rows(build, rng, shape):
    program = build("""
        entry main<[n], [m]>(a: [n][m]i32) ([m]i32, [n][m]i32) =
          (reduce(map2((+), _, _), replicate(m, 0), a), scan(map2((+), _, _), replicate(m, 0), a))
    """)
    a = i32(rng.integers(-99, 99, shape))
    same(program.main(a), (a.sum(0), a.cumsum(0)))


@shapes(
    [(1, 1, 1), (5, 7, 3), (2, 0, 3), (0, 2, 3), (17, 3, 18)], [(257, 130, 259), (2, 50_000, 2)]
)
def test_matrix_product_as_nested_maps(build, rng, shape):
    program = build("""
        def inner<[k]>(u: [k]f32, v: [k]f32) f32 = reduce((+), 0.0, map2((*), u, v))
        entry main<[n], [k], [m]>(a: [n][k]f32, b: [k][m]f32) [n][m]f32 =
          map(|row| map(|column| inner(row, column), transpose(b)), a)
    """)
    a, b = f32(rng.random(shape[:2])), f32(rng.random(shape[1:]))
    same(program.main(a, b), a.astype(float) @ b, tol=1e-3)


@shapes([(0, 4), (1, 1), (6, 300)], LOPSIDED)
def test_row_softmax(build, rng, shape):
    program = build("""
        def softmax<[m]>(row: [m]f32) [m]f32 =
          let top = maximum(row)
          let weights = map(|x| exp(x - top), row)
          let total = sum(weights)
          in map(|w| w / total, weights)
        entry main<[n], [m]>(a: [n][m]f32) [n][m]f32 = map(softmax, a)
    """)
    a = f32(rng.normal(size=shape) + 200)
    weights = np.exp(a.astype(float) - 200)
    same(
        program.main(a) * shape[1], weights / weights.mean(1, keepdims=True), tol=1e-3
    )  # scaled to be near 1


def test_three_dimensions_are_indexed_sliced_reshaped_and_updated(build):
    program = build("""
        entry read(a: [][][]i32, i: i32) ([][]i32, []i32, i32, [][][]i32, [][][]i32, [][][]i32,
            [][]i32) =
          (a[i], a[i][2], a[i, 2, 3], a[i..], move_axis(2, a), unflatten(3, 2, flatten(a)),
           map(map(|row| sum(row), _), a))
        entry write(a: [][]i32, i: i32) ([][]i32, [][]i32, [][]i32) =
          (a with [i, 2] = -1, a with [0] = a[i], a)
        entry make(n: i32) ([][]i32, [][]i32, [][]i32) =
          (tabulate_2d(n, 3, |i, j| 10 * i + j), replicate(n, iota(3)),
           [[1, n], [3, 4]] ++ [[5, 6]])
    """)
    a = i32(np.arange(24).reshape(2, 3, 4))
    same(
        program.read(a, 1),
        (a[1], a[1, 2], a[1, 2, 3], a[1:], np.moveaxis(a, 2, 0), a.reshape(3, 2, 4), a.sum(2)),
    )
    b = np.asfortranarray([[1, 2, 3], [4, 5, 6]])
    same(program.write(b, 1), ([[1, 2, 3], [4, 5, -1]], [[4, 5, 6], [4, 5, 6]], b))
    same(program.make(2), ([[0, 1, 2], [10, 11, 12]], [[0, 1, 2]] * 2, [[1, 2], [3, 4], [5, 6]]))


def test_whole_rows_are_filtered_scattered_and_sorted(build, rng):
    program = build("""
        entry main(a: [][]i32) ([][]i32, [][]i32, [][]i32) =
          (filter(|row| sum(row) > 0, a), scatter(a, [2, -1, 0], a[3..6]), map(|row| sort(row), a))
    """)
    a = i32(rng.integers(-9, 10, (12, 5)))
    same(program.main(a), (a[a.sum(1) > 0], a[[5, 1, 3, *range(3, 12)]], np.sort(a, 1)))


@shapes([(5, 6, 0), (5, 6, 3)], [(300, 257, 51)])
def test_a_stencil_inside_a_loop_reads_only_the_previous_grid(build, rng, shape):
    program = build("""
        def relax<[n], [m]>(g: [n][m]f32) [n][m]f32 =
          tabulate_2d(n, m, |i, j|
            if i == 0 || j == 0 || i == n - 1 || j == m - 1 then g[i, j]
            else (g[i - 1, j] + g[i + 1, j] + g[i, j - 1] + g[i, j + 1]) / 4.0)
        entry main(grid: [][]f32, steps: i32) [][]f32 = loop grid for t < steps do relax(grid)
    """)
    grid, steps = f32(rng.random(shape[:2])), shape[2]
    want = grid.copy()
    for _ in range(steps):
        want[1:-1, 1:-1] = (want[:-2, 1:-1] + want[2:, 1:-1] + want[1:-1, :-2] + want[1:-1, 2:]) / 4
    same(program.main(grid, steps), want)


@pytest.mark.parametrize("n", [60, pytest.param(100_003, marks=device)])
def test_a_k_means_step(build, rng, n):
    program = build("""
        def squared_distance<[d]>(p: [d]f32, q: [d]f32) f32 =
          sum(map2(|x, y| (x - y) * (x - y), p, q))
        entry main<[n], [k], [d]>(points: [n][d]f32, centres: [k][d]f32) ([n]i32, [k][d]f32) =
          let nearest = map(|p| argmin(map(|c| squared_distance(p, c), centres)), points)
          let counts = reduce_by_index(replicate(k, 0i32), (+), 0, nearest, replicate(n, 1))
          let zero = replicate(d, 0.0)
          let totals = reduce_by_index(replicate(k, zero), |p, q| map2((+), p, q), zero, nearest,
              points)
          in (nearest, map2(|total, count| map(|x| x / f32(count), total), totals, counts))
    """)
    centres, nearest = f32(4 * np.eye(4, 5)), rng.permutation(n) % 4
    points = f32(centres[nearest] + rng.uniform(-1, 1, (n, 5)))
    means = np.stack([points[nearest == k].mean(0, dtype=float) for k in range(4)])
    same(program.main(points, centres), (nearest, means), tol=1e-3)


@pytest.mark.parametrize("n", [9, pytest.param(700, marks=device)])
def test_n_bodies_stepped_in_a_loop(build, rng, n):
    program = build("""
        type body = {at: vec3f32, speed: vec3f32, mass: f32}
        def pull(p: body, q: body) vec3f32 =
          let d = q.at - p.at in d * (q.mass / (dot(d, d) + 0.1) ** 1.5)
        def advance(dt: f32, bodies: []body, p: body) body =
          let speed = p.speed + dt * reduce((+), @[0.0, 0.0, 0.0], map(pull(p, _), bodies))
          in {at = p.at + dt * speed, speed, mass = p.mass}
        entry main(bodies: []body, dt: f32, steps: i32) []body =
          loop bodies for t < steps do map(advance(dt, bodies, _), bodies)
    """)
    at, speed, mass = rng.normal(size=(n, 3)), rng.normal(size=(n, 3)), 10 * rng.random(n) / n
    got = program.main({"at": at, "speed": speed, "mass": mass}, 0.05, 3)
    for _ in range(3):
        d = at[None] - at[:, None]
        speed = speed + 0.05 * (d * (mass / ((d * d).sum(2) + 0.1) ** 1.5)[..., None]).sum(1)
        at = at + 0.05 * speed
    same(got, {"at": at, "speed": speed, "mass": mass}, tol=1e-3)


@shapes([(5, 6, 4), (2, 3, 0)], [(5000, 12, 70)])
def test_each_element_updates_its_own_array_of_run_time_size(build, rng, shape):
    program = build("""
        def edit_distance<[m], [k]>(word: [m]i32, target: [k]i32) i32 =
          let final =
            loop above = iota(k + 1) for i < m do
              loop row = replicate(k + 1, i + 1) for j < k do
                let change = above[j] + (if word[i] == target[j] then 0 else 1)
                in row with [j + 1] = min(change, min(above[j + 1], row[j]) + 1)
          in final[k]
        entry main(words: [][]i32, target: []i32) []i32 =
          map(|word| edit_distance(word, target), words)
    """)
    n, m, k = shape
    words, target = rng.integers(0, 4, (n, m)), rng.integers(0, 4, k)
    above = [np.full(n, j) for j in range(k + 1)]
    for i in range(m):
        row = [np.full(n, i + 1)]
        for j in range(k):
            row.append(
                np.minimum(
                    above[j] + (words[:, i] != target[j]), np.minimum(above[j + 1], row[j]) + 1
                )
            )
        above = row
    same(program.main(words, target), above[k])


@pytest.mark.parametrize("n", [30, pytest.param(3000, marks=device)])
def test_local_arrays_may_differ_in_size_from_element_to_element(build, rng, n):
    program = build("""
        def work(k: i32) i32 =
          let sums = scan((+), 0, iota(k + 1))
          let marked = sums with [k / 2] = -1
          in sum(map2((*), marked, reverse(iota(k + 1)))) + marked[k]
        entry main(ks: []i32) []i32 = map(work, ks)
    """)

    def work(k):
        marked = np.arange(k + 1).cumsum()
        marked[k // 2] = -1
        return marked @ np.arange(k, -1, -1) + marked[k]

    ks = rng.integers(0, min(n, 300), n)
    same(program.main(ks), [work(k) for k in ks])


@shapes([(0, 4), (3, 0), (20, 9)], [(3, 50_000), (50_000, 3)])
def test_a_filter_inside_a_map_is_reduced_to_a_scalar(build, rng, shape):
    program = build("""
        entry main(a: [][]i32) [](i32, i32, i32) =
          map(|row| let kept = filter(|x| x > 0, row)
                    in (length(kept), sum(kept), if length(kept) > 0 then kept[length(kept) / 2]
                      else -1), a)
    """)
    a = i32(rng.integers(-9, 6, shape))
    kept = [row[row > 0] for row in a]
    same(
        program.main(a),
        (
            (a > 0).sum(1),
            a.clip(0).sum(1),
            [row[len(row) // 2] if len(row) else -1 for row in kept],
        ),
    )


def test_a_histogram_for_each_row(build, rng):
    program = build("""
        entry main(a: [][]i32, bins: i32) [][]i32 =
          map(|row| hist(replicate(bins, 0), (+), 0, row, map(|_| 1, row)), a)
    """)
    a = rng.integers(-1, 7, (9, 40))
    same(program.main(a, 6), (a[..., None] == np.arange(6)).sum(1))


@pytest.mark.parametrize("n", [6, pytest.param(600, marks=device)])
def test_a_while_loop_runs_until_a_reduction_says_it_has_converged(build, rng, n):
    program = build("""
        entry main<[n]>(a: [n][n]f32, b: [n]f32) [n]f32 =
          let (x, _) =
            loop (x, change) = (replicate(n, 0.0), 1.0) while change > 1e-4 do
              let next = map2(|row, c| c + sum(map2((*), row, x)), a, b)
              in (next, maximum(map2(|p, q| abs(p - q), next, x)))
          in x
    """)
    a, b = rng.random((n, n)) / n, rng.random(n)
    same(program.main(a, b), np.linalg.solve(np.eye(n) - a, b), tol=1e-3)


@device
@pytest.mark.parametrize("form", ["for i < steps", "while count < steps"])
def test_a_long_loop_in_each_element_runs_to_its_end(build, form):
    program = build(f"""
        def churn(steps: i32, start: u32) (u32, i32) =
          loop (x, count) = (start, 0) {form} do ((x ^ (x >> 15)) * 747796405 + 1, count + 1)
        entry main(steps: i32, xs: []u32) [](u32, i32) = map(churn(steps, _), xs)
    """)
    steps, want = 200_000, np.arange(70, dtype=np.uint32)
    with refused_by_old_drivers():
        got = program.main(steps, want)
        for _ in range(steps):
            want = (want ^ (want >> 15)) * 747796405 + 1
        same(got, (want, np.full(70, steps)))


@pytest.mark.parametrize(
    "body, good, expected, bad",
    [
        pytest.param(
            "map(|i| iota(2 + i * k), iota(2))", 0, [[0, 1], [0, 1]], 1, id="rows_of_unequal_length"
        ),
        pytest.param("[[a[0, k]]]", 2, [[3]], 3, id="column_past_the_row_but_inside_the_buffer"),
        pytest.param(
            "map(|row| map(|j| row[j + k], iota(2)), a)",
            1,
            [[2, 3], [5, 6]],
            2,
            id="index_two_maps_deep",
        ),
        pytest.param(
            "a with [0] = iota(k)", 3, [[0, 1, 2], [4, 5, 6]], 2, id="row_of_the_wrong_length"
        ),
        pytest.param(
            "unflatten(k, 2, flatten(a))",
            3,
            [[1, 2], [3, 4], [5, 6]],
            4,
            id="unflatten_to_another_size",
        ),
    ],
)
def test_run_time_errors_in_nested_arrays(build, body, good, expected, bad):
    program, a = (
        build(f"entry main(a: [][]i32, k: i32) [][]i32 =\n  {body}"),
        [[1, 2, 3], [4, 5, 6]],
    )
    with pytest.raises(wyn.RunError) as caught:
        program.main(a, bad)
    assert caught.value.line == 2
    same(program.main(a, good), expected)


@pytest.mark.parametrize("shape", [(1, 4_000_001), (4_000_001, 1), (2001, 2001)], ids=str)
@pytest.mark.parametrize("entry", ["sums", "scans"])
def test_rows_are_worked_in_parallel_whatever_their_shape(build, rng, activity, entry, shape):
    program = build("""
        entry sums(m: [][]i32) []i32 = map(|row| reduce((+), 0, row), m)
        entry scans(m: [][]i32) [][]i32 = map(|row| scan((+), 0, row), m)
    """)
    m = rng.integers(0, 100, shape, dtype=np.int32)
    same(program[entry](m), m.sum(axis=1) if entry == "sums" else m.cumsum(axis=1))
    assert activity.parallel
