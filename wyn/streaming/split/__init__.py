"""Splits an entry's operators into chunks, for arrays that are larger than one binding.

`windows` finds the rows that each chunk reads, `pieces` derives the functions that run on a chunk,
and `split` holds both for a whole entry. `wyn.streaming` runs them.
"""
