"""The host plan: what a runtime allocates and dispatches to run an entry.

`nodes` defines it, `encoding` turns it to and from the JSON of docs/plan-format.md, and `verifier`
checks it. `wyn.planner` makes plans, and `wyn.runtime` runs them.
"""
