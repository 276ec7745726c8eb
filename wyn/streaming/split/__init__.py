"""Takes an entry, and gives the functions that run its operators a chunk at a time.

`windows` finds the rows that each chunk reads, `pieces` cuts out the functions, and `entry` holds
both for a whole entry.
"""
