"""CP-SAT and the LP. Their vocabulary stays in this package."""
