"""The forms in which Python programs pass X and y."""
