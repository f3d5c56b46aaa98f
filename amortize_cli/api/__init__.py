"""Solving from Python."""
