"""What the readers of scored spans, tags and arcs have in common."""
