"""Takes a program, and gives compiled code for a call of one of its entries.

`pipeline` lists the passes, `units` keeps what they have made, and `runner` runs it.
"""
