"""Takes Python values and paths, and gives programs, entries and their results."""
