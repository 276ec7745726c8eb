"""Runs kernel IR with NumPy, to show what a card would find: races, and the traffic to memory.

Start at `program.simulate`.
"""
