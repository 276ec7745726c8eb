"""Takes a checked entry, and gives what `wync explain` says of it.

`operators` reports on each array operator in the source. `calls` reports on what one call runs.
"""
