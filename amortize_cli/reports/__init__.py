"""Metrics, tables and the HTML page."""
