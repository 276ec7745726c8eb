"""One bad index is reported, whichever way its nest is cut into kernels."""

import numpy as np
import pytest

import wyn

# `at`, `row` and `column` each look up a key of their own, which may be the bad one.
NESTS = {
    "map": "sum(flatten(tabulate_2d(n, m, |i, j| row(i) + column(j) + at(i, j))))",
    "before a sum": "sum(tabulate(n, |i| let r = row(i) in sum(tabulate(m, |j| r * cell(i, j)))))",
    "after a sum": "sum(cumsum(tabulate(n, |i| sum(tabulate(m, cell(i, _))) + row(i))))",
    "asserted": "sum(cumsum(tabulate(n, |i| assert(row(i) > 0, sum(tabulate(m, cell(i, _)))))))",
    "asserted of a sum": """sum(cumsum(tabulate(n, |i|
        assert(sum(tabulate(m, cell(i, _))) + row(i) > 0, 1.0))))""",
    "between sums": """sum(cumsum(tabulate(n, |i|
        let top = maximum(tabulate(m, cell(i, _))) * row(i) in
        sum(map(|k| top * f32(k), keys[i])))))""",
    "columns": "sum(cumsum(tabulate(m, |j| column(j) * sum(tabulate(n, |i| row(i) * at(i, j))))))",
    "product": """let a = tabulate_2d(n, m, |i, j| row(i) * at(i, j)) in
        sum(cumsum(flatten(a @ tabulate_2d(m, 40, |j, k| column(j) + f32(k)))))""",
    "scans": """sum(map(maximum, transpose(tabulate(n, |i|
        row(i) * cumsum(tabulate(m, cell(i, _)))))))""",
    "filters": """sum(cumsum(tabulate(n, |i|
        row(i) + maximum(cumsum(filter((> 0.0), tabulate(m, cell(i, _))))))))""",
    "counted": """f32(length(filter((> 0.0),
        flatten(tabulate_2d(n, m, |i, j| row(i) + cell(i, j))))))""",
    "histograms": """sum(cumsum(tabulate(n, |i|
        let bins = hist(replicate(4, 0.0), (+), 0.0, keys[i] % 4, tabulate(m, cell(i, _))) in
        row(i) * bins[i % 4])))""",
    "loops": """sum(cumsum(tabulate(n, |i|
        sum(loop v = replicate(m, 1.0) for _ < 3 do
          let scale = row(i) / sum(v) in tabulate(m, |j| scale * v[j] * cell(i, j))))))""",
    "stencil": """sum(cumsum(flatten(tabulate_2d(n, m, |i, j|
        row(i) + cell(i, j) + cell(max(i - 1, 0), j) + cell(i, min(j + 1, m - 1))))))""",
    "slice update": """sum(cumsum(flatten(loop a = replicate(n, replicate(m, 1.0)) for _ < 2 do
        a with [.., ..] = a - tabulate_2d(n, m, |i, j| row(i) * cell(i, j)))))""",
    "gradient": """sum(grad(|w| mean(tabulate(n, |i|
        row(i) + sum(tabulate(m, |j| w[j] * cell(i, j))))), replicate(m, 1.0)))""",
}


@pytest.mark.parametrize("shape", [(3, 20_000), (150, 170), (20_000, 3)], ids=str)
@pytest.mark.parametrize("name", NESTS)
def test_a_bad_index_is_never_lost(build, name, shape):
    entry = build(f"""
        entry main<[n], [m]>(table: []f32, keys: [n][m]i32, heads: [n]i32, tails: [m]i32) f32 =
          let at(i: i32, j: i32) = table[keys[i, j]]
          let (row, column) = (|i| table[heads[i]], |j| table[tails[j]])
          let cell(i: i32, j: i32) = at(i, j) * column(j) in
          {NESTS[name]}
    """).main
    table, good = np.ones(5, np.float32), [np.zeros(s, np.int32) for s in (shape, *shape)]
    assert np.isfinite(entry(table, *good))
    for which, keys in enumerate(good):
        for position in (0, keys.size // 2, keys.size - 1):
            keys.flat[position] = 7 + which
            with pytest.raises(wyn.RunError, match=f"index {7 + which} is out of bounds"):
                entry(table, *good)
            keys.flat[position] = 0
