"""Takes source text, and gives a checked program and then the MIR of each entry.

Start at `program`, which runs `syntax`, `types` and `specialize` in turn.
"""
