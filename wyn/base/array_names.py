"""Texts that one stage puts in a program, and that a later one looks for."""

TAPE_NAME = "gradient-tape"  # No name in a program can be spelled so.
TOO_LONG = "a loop is too long for one dispatch"
