"""The IR that every pass from specialization to scheduling takes and gives.

`nodes` defines it, `builder` makes it, and a pass is a subclass of `rewriter.Rewriter`.
"""
