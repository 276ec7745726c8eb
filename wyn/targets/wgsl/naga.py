"""Runs naga-cli, which validates WGSL and translates it to other shading languages."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from wyn.errors import Error, Note

INSTALL_COMMAND = "cargo install naga-cli --version 29.0.3 --locked"

# naga chooses the language by the output's suffix.
SUFFIXES = {"spirv": ".spv", "msl": ".metal", "hlsl": ".hlsl", "glsl": ".comp"}

_CAPABILITIES = {"f16": "shader_float16", "f64": "float64"}
_OPTIONS = {"msl": ["--metal-version", "2.3"], "glsl": ["--profile", "core450"]}


def find() -> str:
    named = os.environ.get("WYN_NAGA")
    if found := shutil.which(named or "naga"):
        return found
    missing = f"WYN_NAGA is {named}, which is no program" if named else "naga is not on the PATH"
    advice = f"install it with `{INSTALL_COMMAND}`, or set WYN_NAGA to its path"
    raise Error(f"this needs naga-cli, but {missing}", notes=[Note(advice, kind="help")])


def validate(name: str, wgsl: str, features: Collection[str] = ()) -> None:
    """Checks a module against core WebGPU plus `features`."""
    capabilities = ",".join(_CAPABILITIES[feature] for feature in sorted(features)) or "none"
    _run(name, wgsl, ["--capabilities", capabilities])


def translate(name: str, wgsl: str, language: str, kernels: Sequence[str]) -> dict[str, bytes]:
    """The translation, by file name. GLSL has one entry point a file, so one file a kernel."""
    suffix = SUFFIXES[language]
    options = ["--index-bounds-check-policy", "Restrict", *_OPTIONS.get(language, [])]
    if language != "glsl":
        return {name + suffix: _run(name, wgsl, options, suffix)}
    wgsl = _without_f16(wgsl)
    return {
        f"{name}.{kernel}{suffix}": _run(name, wgsl, [*options, "--entry-point", kernel], suffix)
        for kernel in kernels
    }


def _without_f16(wgsl: str) -> str:
    """naga's GLSL has no f16, but kernels store and round theirs in f32 already."""
    if "enable f16;" not in wgsl:
        return wgsl
    wgsl = re.sub(r"\bf16\b", "f32", wgsl.replace("enable f16;", ""))
    return re.sub(r"\b(\d[\d.]*(?:e[-+]?\d+)?|vec\d|mat\dx\d)h\b", r"\1f", wgsl)


def _run(name: str, wgsl: str, options: Sequence[str], suffix: str | None = None) -> bytes:
    naga = os.path.abspath(find())
    with tempfile.TemporaryDirectory(prefix="wyn-naga-") as folder:
        Path(folder, "shader.wgsl").write_text(wgsl, encoding="utf-8")
        outputs = [f"shader{suffix}"] if suffix else []
        process = subprocess.run(
            [naga, *options, "shader.wgsl", *outputs],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        # naga can exit with 0 having written nothing.
        if process.returncode == 0 and all(Path(folder, file).exists() for file in outputs):
            return b"".join(Path(folder, file).read_bytes() for file in outputs)
    report = re.sub(r"\x1b\[[0-9;]*m", "", process.stderr + process.stdout).strip()
    report = report.replace("shader.wgsl", f"{name}.wgsl") or "it gave no reason"
    raise Error(f"naga refused the shader of {name}:\n{report}")
