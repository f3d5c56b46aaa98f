"""Inference networks (Tu and Gimpel, 2018). The only package that imports torch."""
