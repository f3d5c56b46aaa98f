"""Rows that hold for every feasible 0-1 point of a class, and cut off an LP's solution."""
