"""Readers of the files that users bring: ARFF, CoNLL columns, word vectors and clusters."""
