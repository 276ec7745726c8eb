"""tools/bench runs and checks its answers. Its times are never asserted."""

import subprocess
import sys
from pathlib import Path

import wyn

BENCH = Path(__file__).parents[2] / "tools" / "bench"


def cells(printed, label):
    row = next(line for line in printed.splitlines() if line.startswith(f"| {label} |"))
    return [cell.strip() for cell in row.split("|")[2:-1]]


def test_a_workload_is_raced_checked_and_drawn(tmp_path):
    chart = tmp_path / "chart.svg"
    words = ["dot", "overhead", "--rounds", "1", "--against", "none", "--chart", chart]
    printed = subprocess.check_output([sys.executable, BENCH, *words], text=True)
    assert cells(printed, "dot")[-1] == "right" and "## Call overhead" in printed
    assert "<svg" in chart.read_text()


def test_native_code_is_set_against_a_copy_and_blas():
    words = ["dot", "matmul", "overhead", "--backend", "cpu", "--rounds", "1", "--against", "none"]
    printed = subprocess.check_output([sys.executable, BENCH, *words], text=True)
    for name in ("dot", "matmul"):
        _, limit, ratio, verdict = cells(printed, name)
        assert limit and ratio and verdict == "right"
    assert all(cells(printed, "saxpy of 1,024"))


def test_a_name_after_a_folder_is_one_of_its_programs():
    words = ["more", "mlp", "--backend", "cpu", "--scale", "0.02", "--rounds", "1"]
    printed = subprocess.check_output([sys.executable, BENCH, *words], text=True)
    assert cells(printed, "mlp.objective")[-1] == cells(printed, "mlp.gradient")[-1] == "right"
    assert "A gradient over its own objective" in printed
    assert "kmeans" not in printed and "## Run time" not in printed


def test_a_wrong_answer_and_a_crash_fail_the_race(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(BENCH.parent)
    from benchmarks import folders

    for name, body in {"wrong": "xs + 1.0", "crash": "xs[..9]"}.items():
        source = tmp_path / f"{name}.wyn"
        source.write_text(f"entry main(xs: []f32) []f32 = {body}")
        source.with_suffix(".py").write_text(
            "import numpy as np\nTOLERANCE = 1e-5\nRIVALS = {'main': {'numpy': np.abs}}\n"
            "arguments = lambda scale: (np.ones(3, np.float32),)"
        )
        assert not folders.run("Faults", [source], "cpu", 1.0, 1)
    printed = capsys.readouterr().out
    assert cells(printed, "wrong")[-1] == "differs from NumPy"
    assert cells(printed, "crash")[-1] == "failed" and "out of bounds" in printed


def test_every_program_passes_the_type_checker():
    sources = list(BENCH.with_name("benchmarks").glob("*/*.wyn"))
    assert sources
    for source in sources:
        assert list(wyn.load(source, backend="interp"))
