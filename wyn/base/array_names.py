"""Names that one stage gives to an array, and that a later one looks for."""

TAPE_NAME = "gradient-tape"  # No name in a program can be spelled so.
