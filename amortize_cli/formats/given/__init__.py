"""The one reading of the Python arguments that `Amortizer` and `write_corpus` share."""
