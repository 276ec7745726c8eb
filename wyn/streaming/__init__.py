"""Takes a call whose arrays are larger than one binding, and gives its results.

`split` finds how each operator runs on chunks, and the rest runs those, here or on a Dask cluster.
Start at `calls`. An ordinary call never imports this package.
"""
