"""Timings beside the fastest peer. `python -m benchmarks` prints the table in docs/performance.md."""
