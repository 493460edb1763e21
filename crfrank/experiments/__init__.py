"""Cross-validation, the bias sweep, benchmarks, ablations and learning curves."""
