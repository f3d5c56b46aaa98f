"""Each section prints one table of docs/performance.md."""
