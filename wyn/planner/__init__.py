"""Takes a scheduled function, and gives its plan and the kernels that the plan dispatches.

Start at `functions`, which walks the code outside launches. `mover` gets each value to where it is
needed, `dispatch` turns a launch into steps, and `liveness` frees the buffers.
"""
