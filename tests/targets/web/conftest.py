"""Chromium, and a server on loopback: a page elsewhere would have no WebGPU."""

import functools
import http.server
import shutil
import sys
import threading
from pathlib import Path

import pytest
from browsing import Site
from playwright.sync_api import sync_playwright

sys.path.append(str(Path(__file__).parents[2] / "runtime"))  # Both runtimes run the same plans.

FLAGS = [
    "--enable-unsafe-webgpu",
    "--disable-dawn-features=allow_unsafe_apis",
    "--disable-background-networking",
]


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on the PATH")
    root = tmp_path_factory.mktemp("site")
    handler = functools.partial(QuietHandler, directory=root)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
            yield Site(root, f"http://127.0.0.1:{server.server_port}", browser)
            browser.close()
        server.shutdown()
