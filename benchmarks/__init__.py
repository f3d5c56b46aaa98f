"""Benchmarks. docs/performance.md and docs/scaling.md hold their results."""
