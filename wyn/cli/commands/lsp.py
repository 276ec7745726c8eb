"""Serves an editor over standard input and output."""

from __future__ import annotations

from argparse import SUPPRESS, ArgumentParser, Namespace

import wyn
from wyn.base.extras import needing


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help=SUPPRESS)  # Some editors add it.


def main(options: Namespace) -> int:
    with needing("lsp", "wync lsp"):
        from wyn.editor.language.server import Server

    Server(wyn.__version__).start_io()
    return 0
