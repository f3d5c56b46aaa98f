"""Constraints, their canonical form and structure, and batches of objectives. No I/O."""
