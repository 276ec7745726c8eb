import numpy as np

from .library import Library

LIBRARY = Library("NumPy", np, np.__version__)
