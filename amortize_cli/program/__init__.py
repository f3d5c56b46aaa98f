"""Constraints, objectives and answers as arrays. No I/O and no solver."""
