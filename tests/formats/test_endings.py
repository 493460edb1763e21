import pytest

from crfrank import InputError
from crfrank.formats.endings import (
    AUDITS,
    CONCORDANCES,
    COUNTS,
    DATASETS,
    DECISIONS,
    PLOTS,
    PREDICTIONS,
    TAGGED_TEXTS,
)


@pytest.mark.parametrize(
    ("formats", "output", "to", "chosen"),
    [
        (DATASETS, None, None, "jsonl"),
        (DATASETS, "Rows.ARFF.gz", None, "arff"),
        (DATASETS, "rows.csv", "tsv", "tsv"),
        (PREDICTIONS, "answers.today", None, "jsonl"),
        (PREDICTIONS, "answers.txt", None, "jsonl"),
        (AUDITS, "audit.htm", None, "html"),
        (TAGGED_TEXTS, "part.001", None, "jsonl"),
        (TAGGED_TEXTS, None, "html", "html"),
        (COUNTS, "counts.txt", None, "text"),
        (COUNTS, "counts.tex", None, "latex"),
        (CONCORDANCES, "/dev/stdout", None, "csv"),
    ],
)
def test_an_option_wins_over_the_ending_and_that_over_the_default(formats, output, to, chosen):
    assert formats.choose(output, to) == chosen


@pytest.mark.parametrize(
    ("formats", "output", "to", "cause"),
    [
        (
            DATASETS,
            "rows.txt",
            None,
            r"must end in \.jsonl, .* or \.crfsuite, not \.txt; or name a format",
        ),
        (DATASETS, "-", "parquet", r"cannot be printed: name a \.parquet file$"),
        (DATASETS, None, "xlsx", "is one of jsonl, csv"),
        (PREDICTIONS, "answers.xlsx", None, r"must end in \.jsonl, \.csv or \.tsv"),
        (PREDICTIONS, "answers.pdf", None, r"must end in \.jsonl, \.csv or \.tsv"),
        (TAGGED_TEXTS, None, "xlsx", r"name a \.xlsx file with `output=`"),
        (COUNTS, "counts.xlsx.gz", None, "cannot be gzipped"),
        (DECISIONS, "anna.csv.gz", None, "cannot be gzipped"),
    ],
)
def test_what_cannot_be_written_is_refused(formats, output, to, cause):
    with pytest.raises(InputError, match=cause):
        formats.choose(output, to)


def test_an_output_without_an_option_for_its_format_names_none():
    with pytest.raises(InputError, match=r"must end in \.svg, \.png or \.pdf, not \.bmp$"):
        PLOTS.by_ending("plot.bmp")
