"""Times whole processes, side by side. Run `python -m benchmarks --help`."""
