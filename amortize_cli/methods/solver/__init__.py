"""The integer solver of last resort. CP-SAT's vocabulary stays in this package."""
