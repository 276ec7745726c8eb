"""The mid-level IR: structured, typed and single-assignment. Start at `nodes`."""
