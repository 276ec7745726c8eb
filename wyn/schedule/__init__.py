"""Parallelization: turns nests of operators into launches, with host control flow around them."""
