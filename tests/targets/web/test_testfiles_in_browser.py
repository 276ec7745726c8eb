"""Every program in testfiles/, in both kernel families, through the browser's stricter compiler."""

from dataclasses import dataclass
from pathlib import Path

import pytest
from browsing import Site

from wyn.base.signature import Signature
from wyn.cli.examples import find_examples
from wyn.cli.goldens import DIAGNOSTIC
from wyn.driver import pipeline
from wyn.front.program import read_source
from wyn.target import Family, Target

TESTFILES = Path(__file__).parents[3] / "testfiles"
PROGRAMS = [
    path for path in sorted(TESTFILES.rglob("*.wyn")) if not path.with_suffix(DIAGNOSTIC).exists()
]

# This checks every kernel. Only those that run get a pipeline, which is slow to make in software.
DIAGNOSE = """
const device = await pageDevice;
device.pushErrorScope("validation");
const { messages } = await device.createShaderModule({ code: argument }).getCompilationInfo();
await device.popErrorScope();
return messages.filter(({ type }) => type === "error").map((m) => `${m.lineNum}: ${m.message}`);
"""


@dataclass
class BrowserEntry:
    site: Site
    name: str
    signature: Signature

    def __call__(self, *args):
        return self.site.call(self.name, self.signature, args)


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.relative_to(TESTFILES).as_posix())
def test_shaders_compile_and_examples_hold(site, path):
    source = read_source(path)
    checked = pipeline.load(source, path.parent)
    entries = {name: BrowserEntry(site, name, one) for name, one in checked.entries.items()}
    for family in Family if entries else ():
        compiled = pipeline.compile_entries(checked, list(entries), Target(family))
        if any(entry.features for entry in compiled.entries.values()):
            pytest.skip("needs f16 or f64")
        assert site.run(DIAGNOSE, compiled.wgsl) == []
        site.load(compiled)
        for example in find_examples(source):
            example.verify(entries)
