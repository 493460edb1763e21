"""Cross-validation, the bias sweep, benchmarks, ablations, learning curves and reports."""
