"""The ways to write an expression. Importing a module adds its rules to `scope.RULES`.

Every rule keeps the program deterministic: operators are associative, scatters that compete write
equal values, and floats are either small integers or well conditioned.
"""

from fuzzing.rules import arithmetic, arrays, control, invariants, matrices, reals, scalars, views

__all__ = ["arithmetic", "arrays", "control", "invariants", "matrices", "reals", "scalars", "views"]
