"""The ways to write an expression. Importing a module adds its rules to `scope.RULES`.

Every rule keeps the program deterministic: operators are associative, scatters that compete write
equal values, and floats are either small integers or well conditioned.
"""

from fuzzing.rules import arrays, control, matrices, reals, scalars

__all__ = ["arrays", "control", "matrices", "reals", "scalars"]
