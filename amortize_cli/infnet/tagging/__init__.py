"""Sequence labelling: each token of a sentence has one tag."""
