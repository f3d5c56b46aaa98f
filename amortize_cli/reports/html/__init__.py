"""The HTML page. The only importer of matplotlib."""
