"""The whole tagger: its model, the ready ones, and applying it to files and in spaCy."""
