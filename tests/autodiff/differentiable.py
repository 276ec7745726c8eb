"""Functions of `xs: [n]T`, for n = 12, that between them reach every differentiation rule."""

PRELUDE = """
def weigh(ys: []T) T = sum(map2(|i, y| T(i % 5 + 1) * sin(y), indices(ys), ys))
def weigh2(yss: [][]T) T = weigh(flatten(yss))
def grid(xs: []T) [][]T = unflatten(3, 4, xs)
def add(a: []T, b: []T) []T = map2((+), a, b)
def times(v: []T, w: [][]T) []T = map(|column| sum(map2((*), v, column)), transpose(w))
def product2(a: [][]T, b: [][]T) [][]T = map(|row| times(row, b), a)
def compose((a: T, b: T), (c: T, d: T)) = (a * c, b * c + d)
def bins: []i32 = [0, 2, 2, -1, 0, 2, 7, 3]
"""

INDEXING = {
    "constant_indices": "xs[0] * xs[3] * xs[3] + sin(xs[n - 1])",
    "stencil": "weigh(tabulate(n - 2, |i| xs[i] * xs[i + 1] - sin(xs[i + 2])))",
    "guarded_stencil": """weigh(tabulate(n, |i|
        (if i > 0 then xs[i - 1] else 0.5) * xs[i] + (if i < n - 1 then exp(xs[i +
        1]) else 0.0)))""",
    "wrapped": "weigh(tabulate(n, |i| xs[(i + 1) % n] * xs[(i - 5) % n] * xs[(3 - i) % n]))",
    "wrapped_many_times": "weigh(tabulate(3 * n + 1, |i| xs[(i + 2) % n] * xs[i %% 5]))",
    "clamped": """weigh(tabulate(n, |i|
        xs[max(i - 2, 0)] * xs[min(i + 3,
        n - 1)] * xs[clamp(14 - i, 4, 9)] + xs[min(max(i, 7), 3)]))""",
    "chosen_index": """weigh(tabulate(n, |i|
        xs[if i == 0 then n - 1 else i - 1] * xs[if i + 1 < n then i + 1 else i]))""",
    "strided": "weigh(tabulate(4, |i| xs[3 * i + 1] * xs[11 - 2 * i] * xs[0 * i]))",
    "run_time_strides": """sum(map(|s| weigh(tabulate(3, |i| xs[5 + s * i])), [-2, 0, 3]))
        + (let s = n - 14 in weigh(tabulate(4, |i| sum(tabulate(3, |j| xs[8 + s * i + j])))))
        + (let s = n - 12 in weigh(tabulate(4, |i| sum(tabulate(3, |j| xs[8 + s * i - j])))))""",
    "upsampled": "weigh(tabulate(2 * n - 3, |i| xs[(i + 1) / 2] * xs[(30 - i) / 3]))",
    "convolution": """weigh(tabulate(7, |i| sum(tabulate(3, |k|
        xs[k] * xs[3 + i + k] * xs[i + 2 - k]))))""",
    "periodic_convolution": """weigh(tabulate(n, |i| sum(tabulate(3, |k|
        xs[(i + k) % n] * xs[clamp(i + k - 1, 0, n - 1)] * T(k + 1)))))""",
    "dilated_convolution": "weigh(tabulate(3, |i| sum(tabulate(3, |k| sin(xs[2 * i + 3 * k])))))",
    "deep_branches": """weigh(map(|x| let y = sin(x) in y * (if x < 0.6 then y else
        let y = sin(y) in y * (if x < 0.8 then sqrt(0.8 - x) else
        let y = sqrt(x - 0.7) in y * (if x > 1.4 then xs[i32(x * 8.0) - 1] else
        let y = cos(y) in y * (if x < 0.9 then y else
        let y = log(x - 0.85) in y * (if x < 1.0 then xs[i32(x * 12.0)] else
        y * (if x < 1.2 then exp(y) else y * y)))))), xs))""",
    "inner_reductions": """weigh(tabulate(n, |i|
        let hidden = tabulate(n, |j|
            if j <= i then sum(map(|x| sin(x * xs[i] + xs[j]), xs)) else 0.5)
        in log(sum(map(|h| exp(0.1 * h), hidden))) * maximum(hidden)))""",
    "polynomial": "weigh(map(|t| foldl(|y, c| y * t + c * xs[0], 0.0, xs), [0.1, -0.7, 0.4]))",
    "run_time_windows": """sum(map(|k| weigh(tabulate(n - k, |i| sum(tabulate(k, |j|
        sin(xs[i + j]) * xs[k + i - j] * T(j + 1))))), [2, 9]))
        + weigh(tabulate(n - 9, |i| sum(tabulate(n - 3, |j| sin(xs[i + j] * T(j))))))
        + weigh(tabulate(n - 3, |i| sum(tabulate(n - 9, |j| sin(xs[2 + i - j] * T(j))))))""",
    "pooling": "weigh(tabulate(5, |i| maximum(tabulate(3, |k| xs[2 * i + k]))))",
    "flat_matrix": "weigh(tabulate(3, |i| product(tabulate(n / 3, |j| xs[i * (n / 3) + j]))))",
    "three_axes_in_one_index": """weigh(tabulate(2, |i|
        sum(tabulate(2, |j| sum(tabulate(3, |k| sin(xs[6 * i + 3 * j + k] * T(i + k))))))))""",
    "flat_stencil": """let g = grid(xs) in weigh(tabulate(n - 1, |p|
        let (i, j) = (p / 4, p % 4) in
        g[i, j] * (if i > 0 then xs[(i - 1) * 4 + j] else 1.0) * xs[(2 - i) * 4 + j]))""",
    "diagonal": "let g = grid(xs) in weigh(tabulate(3, |i| g[i, i] * g[i, 3 - i] * g[1, i]))",
    "stencil_2d": """let g = grid(xs) in weigh2(tabulate_2d(3, 4, |i, j|
        g[(i + 1) % 3, j] * g[i, max(j - 1, 0)] + (if i > 0 && j < 3 then g[i - 1,
        j + 1] else 0.0)))""",
    "gather": "weigh(map(|i| xs[i * i % 7] * xs[i % n], iota(30)))",
    "gather_rows": "let g = grid(xs) in weigh2(map(|i| times(g[i], transpose(g)), [2, 0, 2, 1]))",
    "triangle": "weigh(tabulate(n, |i| sum(tabulate(i, |j| xs[i] * sin(xs[j])))))",
    "sparse_rows": """let starts = [0, 3, 3, 4, 8] in weigh(tabulate(4, |r|
        sum(map(|k| xs[k] * xs[bins[k] % n], starts[r]..<starts[r + 1]))))""",
    "ragged_intermediates": "weigh(tabulate(n, |i| weigh(cumsum(map(|x| x * xs[i], xs[..i])))))",
    "ragged_twice": """weigh(tabulate(4, |i| sum(tabulate(i, |j|
        sum(tabulate(i + j, |k| xs[(k * k + i * j) % n] * xs[j]))))))""",
    "views": """weigh(reverse(xs[2..9]) ++ rotate(-3, xs) ++ replicate(2, xs[1]))
        + weigh2(transpose(grid(xs)))""",
    "reshape_in_a_map": "weigh(tabulate(3, |i| sum(grid(xs)[i]) * flatten(grid(xs))[i + 1]))",
    "literal": """weigh2([[xs[0], 2.0], [xs[1] * xs[0], xs[2]]]) + weigh(map(|i|
        [xs[i], xs[0]][i % 2], iota(5)))""",
    "matrix_product": "weigh2(product2(grid(xs), transpose(grid(reverse(xs)))))",
    "all_pairs": """sum(map(|x| sqrt(sum(map(|y|
        if x == y then 1.0 else 1.0 + (x - y) ** 2.0, xs))), xs))""",
}

BRANCHES = {
    "arrays_of_unequal_size": "weigh(if xs[0] > xs[1] then xs[..3] else map(|x| x * x, xs))",
    "choice_of_array_in_a_map": """let ys = cumsum(xs) in
        weigh(tabulate(n, |i| (if i % 3 == 0 then xs else ys)[i]))""",
    "work_in_one_branch": """weigh(tabulate(n, |i|
        if i % 2 == 0 then weigh(cumprod(xs[..i])) else if i > 5 then xs[i] * xs[0] else 1.0))""",
    "loop_in_a_branch": """weigh(map(|x| if x > 1.0
        then (loop y = x for i < 3 do sin(y) * xs[i]) else x * x, xs))""",
    "unchosen_root": "sum(map(|x| let r = sqrt(x - 1.0) in if x > 1.0 then r * r * r else x, xs))",
    "sum_type": """sum(map(|x| match (if x > 1.0 then #big(x * x) else #small(x, xs[0]))
        case #big(y) -> sin(y) case #small(a, b) -> a * b, xs))""",
}

OPERATORS = {
    "extremes": "maximum(map(|x| sin(3.0 * x), xs)) * minimum(xs) + reduce(max, xs[4], xs[..3])",
    "extreme_of_nothing": "reduce(max, xs[4], xs[..0]) + reduce((*), 1.0, xs[..0])",
    "product": "product(xs) + weigh(cumprod(xs))",
    "running_extremes": "weigh(cummax(xs)) + weigh(cummin(xs))",
    "affine_reduce": """let (a, b) = reduce(compose, (1.0, 0.0), zip(xs[..6], xs[6..])) in
        a + sin(b)""",
    "affine_scan": "weigh(map(|(a, b)| a + b, scan(compose, (1.0, 0.0), zip(xs[..6], xs[6..]))))",
    "captured_by_reduce": "reduce(|a, b| a + b + 0.1 * xs[0] * a * b, 0.0, xs)",
    "captured_by_scan": "let c = xs[1] / 9.0 in weigh(scan(|a, b| a + b + c * a * b, 0.0, xs))",
    "active_neutral": """let c = xs[1] in reduce(|a, b| a + b - c, c, xs) + weigh(scan(|a, b|
        a * b / c, c, xs))""",
    "sum_of_rows": """weigh(reduce(add, replicate(4, 0.0), grid(xs)))
        + weigh2(scan(add, replicate(4, 0.0), grid(xs)))""",
    "reduce_of_matrices": """weigh2(reduce(product2, [[1.0, 0.0], [0.0, 1.0]],
        map(unflatten(2, 2, _), grid(xs))))""",
    "long_scan_of_matrices": """weigh2(map(flatten, scan(product2, [[1.0, 0.0], [0.0, 1.0]],
        tabulate(n + 7, |i| tabulate_2d(2, 2, |j, k| 0.5 * xs[(i + 2 * j + k) % n])))))""",
    "scan_of_matrices": """weigh2(map(flatten,
        scan(product2, [[1.0, 0.0], [0.0, 1.0]], map(unflatten(2, 2, _), grid(xs)))))""",
    "value_with_index": """let (v, i) = reduce(|(a, i), (b, j)| if b > a then (b, j) else (a, i),
        (0.0, 0), zip(xs, indices(xs))) in v * v * T(i + 1)""",
    "segmented": "weigh(segmented_scan((*), 1.0, map(|i| i % 5 == 0, iota(n)), xs))",
    "filter": "weigh(filter(|x| x > 0.9, xs)) + weigh2(filter(|r| r[0] > 0.9, grid(xs)))",
    "filter_in_a_map": "weigh(map(|x| weigh(filter(|y| y < x, xs)) * x, xs))",
    "sort": "weigh(sort(xs))",
    "scatter": "weigh(scatter(xs[..4], [3, -1, 0, 9], map(sin, xs[5..9])))",
    "scatter_duplicates": """weigh(scatter(xs[..4], [3, 1, 3, 1, 1], xs[5..10]))
        + weigh(scatter(xs[..5], map(|i| i * i % 7, indices(xs)), map(sin, xs)))""",
    "scatter_rows": "weigh2(scatter(grid(xs), [2, 5], [xs[..4], xs[3..7]]))",
    "histogram_sum": "weigh(hist(xs[..4], (+), 0.0, bins, xs[4..]))",
    "histogram_max": "weigh(hist(xs[..4], max, T.lowest, bins, xs[4..]))",
    "histogram_product": "weigh(hist(xs[..4], (*), 1.0, bins, xs[4..]))",
    "histogram_capturing": "weigh(hist(xs[..4], |a, b| a + b + xs[0] * a * b, 0.0, bins, xs[4..]))",
    "histogram_of_rows": """weigh2(hist(grid(xs), add, replicate(4, 0.0), [1, 1, 4],
        grid(reverse(xs))))
        + weigh2(hist(grid(xs), map2((*), _, _), replicate(4, 1.0), [1, 1, 4], grid(xs)))""",
    "histogram_2d": """weigh2(reduce_by_index_2d(grid(xs), (*), 1.0,
        [(0, 1), (2, 3), (0, 1), (0, 4), (3, 0)], xs[..5]))""",
}

LOOPS = {
    "scalar_state": "loop y = xs[0] for i < n do tanh(y) * xs[i] + 0.3",
    "swapped_state": "(loop (a, b, c) = (xs[0], 1.0, 2.0) for x in xs do (b, c * x, sin(a))).0",
    "unchanging_carry": "(loop (y, ws) = (0.5, xs) for i < 5 do (sin(y) * ws[i], ws)).0",
    "no_iterations": "weigh(loop ys = xs for i < n - 12 do map(sin, ys))",
    "recurrent_batch": """let w = unflatten(3, 3, xs[..9]) in weigh2(map(|row|
        scan_states(|h, x| map(|v| tanh(0.3 * v * x), times(h, w)), xs[9..], row).0, grid(xs)))""",
    "gated": """let w = unflatten(3, 4, xs) in weigh2(scan_carry_rev(|h, x|
        let z = times(h ++ [x], w) let g = tabulate(2, |k| sin(z[k]) * cos(z[k + 2]))
        in (g, g), xs[..2], xs).1)""",
    "simulation": """weigh((loop (u, v) = (xs, xs) for t < 5 do
        (tabulate(n, |i| 2.0 * u[i] - v[i] + 0.1 * xs[i] * (u[(i + 1) % n] - u[i]))
        with [3] = xs[t], u)).0)""",
    "triangular": "loop y = 1.0 for i < n do loop z = y for j < i do sin(z) * 0.5 + xs[j] * xs[i]",
    "count_from_the_carry": """(loop (y, k) = (1.0, 1) for i < 4 do
        (loop z = y for j < k do sin(z) * xs[j], (k * 5) % 7)).0""",
    "while_in_a_map": "weigh(map(|x| loop y = xs[0] while y < 10.0 do y * (x + 0.7) + 0.5, xs))",
    "while_with_varying_reads": """weigh(map(|x|
        (loop (y, i) = (x, 0) while y < 4.0 do (y + xs[i % n] * x, i + 1)).0, xs))""",
    "shrinking": """(loop ys = xs while length(ys) > 1 do map2(|a, b|
        sqrt(a * b), ys[1..], ys[..length(ys) - 1]))[0]""",
    "growing_in_a_map": """weigh(tabulate(4, |k| weigh(loop ys = xs[..1] for i < k do
        ys ++ map(|y| y * xs[i], ys))))""",
    "updates": """weigh(loop ys = xs for i < 2 * n do
        ys with [i % n] = sqrt(ys[i % n] * ys[(i + 1) % n]))""",
    "guarded_updates": """weigh(loop ys = xs for i < n do
        if i > 0 && ys[i - 1] > ys[i] then ys with [i] = ys[i - 1] * sin(ys[i]) else ys)""",
    "table": """weigh2(loop g = grid(xs) for i < 2 do loop g for j < 3 do
        g with [i + 1, j + 1] = sin(g[i, j] * g[i + 1, j]) + g[i, j + 1])""",
    "row_updates": """weigh2(loop g = grid(xs) for i < 5 do
        g with [i % 3] = map2(|a, b| sin(a * b), g[(i + 1) % 3], reverse(g[i % 3])))""",
    "substitution": """weigh(loop ys = xs for i < n do
        ys with [i] = sin(sum(map2((*), ys[..i], xs[..i]))))""",
    "scatters": """weigh(loop ys = xs for i < 5 do
        scatter(ys, [i, i + 4], [ys[i + 1] * ys[i], sin(ys[0])]))""",
    "cholesky": """let a = product2(grid(xs), transpose(grid(xs))) in
        weigh2(linalg.cholesky(tabulate_2d(3, 3, |i, j| a[i, j] + T(i == j))))""",
    "solve": """weigh(linalg.solve(tabulate_2d(3, 3, |i, j|
        xs[3 * i + j] + T(i + j == 2)), xs[9..]))""",
    "checkpoint": """let (c, ys) = #[checkpoint(5)] scan_carry(|c, x| (map(|v|
        sin(v * x), add(c, xs[..2])), c), xs[2..4], xs)
        in weigh(c) + weigh2(ys)""",
    "checkpoint_reversed_in_a_map": """weigh2(map(|row|
        (#[checkpoint(3)] scan_carry_rev(|c, x|
        (sin(c * x) + xs[0], c), 0.5, row)).1, grid(xs)))""",
    "checkpoint_of_nothing": "#[checkpoint(4)] loop y = xs[0] for i < n - 12 do y * y",
    "checkpoint_with_gathers": """weigh(#[checkpoint(2)] loop ys = xs for t < 5 do tabulate(n, |i|
        sin(ys[i]) * xs[(i * i + t) % n]))""",
    "checkpointed_while": """#[checkpoint(3)] loop y = xs[0] while y < 20.0 do
        y * (0.7 + xs[1] / 2.0) + 0.5""",
    "checkpointed_growth": """weigh(#[checkpoint(2)] loop ys = xs[..1] for i < 5 do
        ys ++ [sin(ys[i]) * xs[i]])""",
    "descent": """weigh(loop ys = xs[..4] for t < 3 do add(ys, grad(|v|
        0.1 * weigh(cumsum(v)) * xs[t], ys)))""",
}

FUNCTIONS = INDEXING | BRANCHES | OPERATORS | LOOPS
