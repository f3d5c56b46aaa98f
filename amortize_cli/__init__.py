"""Solve streams of similar 0-1 integer programs exactly, almost without calling the solver."""

__version__ = "0.1.0"
