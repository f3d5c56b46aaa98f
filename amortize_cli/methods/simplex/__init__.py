"""The general method: a dual simplex from the argmax, and branch and bound on a core."""
