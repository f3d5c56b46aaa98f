"""Feasibility, bounds and rounding. Whatever is called proven has passed through here."""
