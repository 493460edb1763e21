"""The rows that models train on: datasets, instances, and the forms of X and y."""
