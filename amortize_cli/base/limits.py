"""The stated limits on one program. Input beyond them is refused at once."""

MAX_VARIABLES = 1_000_000
MAX_NONZEROS = 20_000_000
MAX_CONSTRAINT_COEFFICIENT = 1e15
MAX_OBJECTIVE_COEFFICIENT = 1e100
MAX_LINE_BYTES = 256 << 20
MAX_TAG_LABELS = 10_000
MAX_BEST = 10_000
# The k best answers of one program take a byte for each variable.
MAX_RANKED_BYTES = 1 << 28
