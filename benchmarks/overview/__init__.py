"""The rows of `python -m benchmarks`, a module for each interface."""
