"""One file for each way to answer, and the table of schemes that strings them together."""
