"""The papers' theorems and approximations, which answer from earlier answers."""
