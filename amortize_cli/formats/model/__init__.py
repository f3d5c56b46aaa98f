"""MPS and LP files, and tables of objectives for them."""
