"""Branch and bound on a small dense LP that is kept for a class, with what it has learned."""
