"""The feasible set of a class as a zero-suppressed decision diagram."""
