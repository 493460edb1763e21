"""crfrank's own entries: forms that a lexicon lacks, and those that it reads another way."""

import csv

from crfrank.discourse.lexicon import Entry, Lexicon
from crfrank.formats.examples import example_file

ADDITIONS = "lexicons"  # the folder in `data/`
_COUNT = 10.0  # of each sense; enough for the whole strength of the prior


def with_additions(lexicon: Lexicon, language: str) -> Lexicon:
    """The lexicon with the entries of `data/lexicons/`, which replace its own."""
    entries, counts = dict(lexicon.entries), dict(lexicon.sense_counts)
    with (example_file(ADDITIONS) / f"{language}.csv").open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream):
            senses = tuple(row["senses"].split("; "))
            for form in row["spellings"].split("|"):
                entries[form] = Entry((row["category"],), senses, bool(row["unambiguous"]))
                counts[form] = dict.fromkeys(senses, _COUNT)
    return Lexicon(f"{lexicon.name} with additions", entries, counts)
