"""Semantic role labelling: scored candidates in, labelled spans out."""
