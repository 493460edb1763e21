"""Finding connectives: candidates from a lexicon, their features, and the learners."""
