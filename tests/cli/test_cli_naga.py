"""Translation and validation by the real naga."""

import json
import subprocess
from pathlib import Path

import pytest

from wyn.errors import Error
from wyn.targets.wgsl import naga

TESTFILES = Path(__file__).parents[2] / "testfiles"
PROGRAMS = [
    TESTFILES / name
    for name in ("operators/irregular.wyn", "scalars/widths.wyn", "derivatives/operators.wyn")
]
each_program = pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)


@pytest.mark.naga
@each_program
def test_spirv_passes_spirv_val(wync, path):
    assert wync("compile", path, "--target", "spirv").err == ""
    command = ["spirv-val", "--target-env", "vulkan1.1", f"{path.stem}.spv"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr


@pytest.mark.naga
@each_program
def test_shaders_are_valid_with_no_capability(wync, path):
    finished = wync("check", "--validate", path)
    assert (finished.status, finished.err) == (0, "")


@pytest.mark.naga
@pytest.mark.parametrize(
    "target, pattern, mark",
    [
        ("msl", "*.metal", "kernel void"),
        ("hlsl", "*.hlsl", "[numthreads("),
        ("glsl", "*.comp", "void main("),
    ],
)
def test_each_language_gets_every_kernel(wync, target, pattern, mark):
    assert wync("compile", PROGRAMS[0], "--target", target).err == ""
    entries = json.loads(Path("irregular.json").read_text())["entries"].values()
    text = "".join(path.read_text() for path in Path().glob(pattern))
    assert text.count(mark) == sum(len(entry["kernels"]) for entry in entries) > 0


@pytest.mark.naga
def test_optional_features_are_valid_only_where_declared():
    wgsl = "enable f16; fn f(x: f16, y: f64) {}"
    naga.validate("p", wgsl, ["f16", "f64"])
    with pytest.raises(Error, match=r"(?s)p\.wgsl:1:8"):
        naga.validate("p", wgsl)


@pytest.mark.naga
def test_a_faulty_linked_body_fails_validation(wync):
    Path("p.wyn").write_text('#[linked("f")] extern f(x: u32) u32\nentry main(x: u32) u32 = f(x)')
    Path("f.wgsl").write_text("fn f(x: u32) -> u32 { return missing; }")
    finished = wync("check", "--validate", "p.wyn", "--link", "f.wgsl")
    assert finished.status == 1 and "missing" in finished.err


@pytest.mark.parametrize("variable", ["PATH", "WYN_NAGA"])
def test_without_naga_the_message_says_how_to_get_it(wync, monkeypatch, variable):
    monkeypatch.delenv("WYN_NAGA", raising=False)
    monkeypatch.setenv(variable, str(Path.cwd() / "absent"))
    finished = wync("compile", TESTFILES / "interprocedural_soac.wyn", "--target", "msl")
    assert finished.status == 1 and naga.INSTALL_COMMAND in finished.err
    assert not list(Path().iterdir())
