"""The rows that models train on: tables, their schema, datasets, and the forms of X and y."""
