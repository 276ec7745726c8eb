"""`python -m wyn` is `wync`."""

import sys

from wyn.cli import main

sys.exit(main())
