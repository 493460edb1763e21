"""crfrank against its peers, in one run on the same data and cores: see docs/benchmarks.md."""
