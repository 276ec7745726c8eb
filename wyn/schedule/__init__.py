"""Takes fused MIR, and gives MIR whose array work is all in launches.

Start at `parallelize`, which picks a version of each nest by the `forecast` of its sizes.
"""
