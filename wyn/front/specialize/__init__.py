"""Takes a typed entry, and gives its MIR, by evaluating it onto the MIR builder.

Types, function values and the structure of data exist only at compile time. What is left for run
time is the work on scalars and arrays of scalars.
"""
