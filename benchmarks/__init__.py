"""Each comparison with a peer, measured in one run: `python -m benchmarks [TOPIC ...]`."""
