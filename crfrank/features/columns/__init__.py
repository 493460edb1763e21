"""Numeric columns: their statistics, selection and scaling."""
