"""Runs an entry a chunk at a time: in this process (`local`), or on Dask's workers (`cluster`).

Every call passes through `arguments`, so that module imports nothing of the compiler.
"""
