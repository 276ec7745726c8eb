"""Takes MIR, and gives MIR with fewer calls and fewer, larger operators.

Start at `inline` and `optimize`.
"""
