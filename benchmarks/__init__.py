"""The measurements behind docs/results.md. ``python -m benchmarks --help`` lists them."""
