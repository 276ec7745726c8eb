"""Runs native code on this machine's cores. Start at `executor`.

The `.ll` files are the part of the runtime that native code calls, and `support` loads them.
"""
