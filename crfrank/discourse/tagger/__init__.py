"""The whole tagger: its model, and applying it to files and in spaCy."""
