"""Threads, vector lanes, compiling, the disk cache, safe files, progress and limits."""
