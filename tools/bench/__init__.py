"""The benchmark: `python -m tools.bench`. docs/performance.md has its method and figures."""
