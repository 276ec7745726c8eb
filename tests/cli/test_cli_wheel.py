"""The wheel is the whole product."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]


def build(version):
    return zipfile.ZipFile(next(WheelBuilder(str(ROOT)).build(directory=".", versions=[version])))


def test_the_wheel_has_every_data_file_and_runs_outside_the_checkout():
    with build("standard") as wheel:
        wheel.extractall("site")
    for source, target in [("wyn", "site/wyn"), ("stdlib", "site/wyn/stdlib")]:
        for path in (ROOT / source).rglob("*.*"):
            if path.suffix != ".pyc":
                assert (target / path.relative_to(ROOT / source)).exists()
    Path("p.wyn").write_text("entry main(xs: []f32) f32 = linalg.norm(xs)")
    script = "import wyn; print(wyn.__file__, wyn.load('p.wyn').main([3, 4]))"
    environment = os.environ | {"PYTHONPATH": "site", "WYN_CACHE": "off"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed == f"{Path('site/wyn/__init__.py').resolve()} 5.0\n"


def test_an_editable_install_copies_no_library_file():
    with build("editable") as wheel:
        assert not [name for name in wheel.namelist() if name.startswith("wyn/")]
