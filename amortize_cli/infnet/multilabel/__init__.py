"""Multi-label classification: an example has any subset of the labels."""
