"""Takes MIR, and gives facts about it: provenance, index forms and ranges, and costs."""
