"""Takes a launch, and gives a kernel: imperative code for one thread, with its bindings.

`ir` defines that code. Start at `lowering`.
"""
