"""The commands of a corpus study: `crfrank connectives concordance` and `count`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from crfrank.cli.connective_options import (
    Applying,
    Caching,
    Encoding,
    Jobs,
    TextLanguage,
    Texts,
    TopSets,
)
from crfrank.cli.help import Panel
from crfrank.cli.learner import EncoderCopy
from crfrank.cli.output import OutputFile, PlotFile, check_outputs, tell
from crfrank.cli.registry import command
from crfrank.formats.endings import CONCORDANCES, COUNTS, CountFormat


@command("crfrank connectives concordance während texts/ --sample 300 -o uses.xlsx")
def concordance(
    form: Annotated[
        str,
        Argument(
            metavar="FORM", help="Such as weil, 'so that' or 'um ... zu'. Commas join several."
        ),
    ],
    files: Texts,
    *,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .csv, .tsv or .xlsx file.  [default: CSV on standard output]",
        ),
    ] = None,
    sample: Annotated[
        int | None, Option(metavar="N", min=1, help="Draw N occurrences.  [default: all]")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The seed of the sample."), Panel.RUNNING] = 0,
    model: Annotated[
        Path | None,
        Option("--model", metavar="MODEL", help="A tagger, or a ready one, to propose senses."),
    ] = None,
    top: TopSets = 0,
    parser: Annotated[
        str | None,
        Option(metavar="NAME_OR_FOLDER", help="A spaCy pipeline in place of the model's."),
        Panel.TEXTS,
    ] = None,
    language: TextLanguage = None,
    encoder: EncoderCopy = None,
    cache: Caching = True,
    input_format: Annotated[
        Literal["text", "conllu"] | None, Option("--format", help="The format."), Panel.TEXTS
    ] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """List every occurrence of a word, in a table to annotate."""
    from crfrank.discourse.corpus.inputs import list_inputs
    from crfrank.discourse.study.concordance import concordance

    sources = list_inputs(files).files
    check_outputs([output], [model, *sources])
    CONCORDANCES.by_ending(output)  # refuses a bad ending before the work
    found = concordance(
        form,
        sources,
        model=Applying(model, parser, language=language).tagger(cache, encoder) if model else None,
        sample=sample,
        seed=seed,
        top=top,
        format=input_format,
        encoding=encoding,
    )
    found.write(output)
    drawn = f"{len(found.uses):,} of " * (len(found.uses) < found.total)
    summary = f"{drawn}{found.total:,} occurrence{'s' * (found.total != 1)}"
    tell(f"wrote {output}: {summary}" if output else summary)


@command("crfrank connectives count de texts/ --by folder -o counts.csv")
def count(
    applying: Applying,
    files: Texts,
    *,
    output: OutputFile = None,
    to: Annotated[
        CountFormat | None,
        Option(help="What to write.  [default: by the ending of -o, else text]"),
        Panel.OUTPUT,
    ] = None,
    by: Annotated[
        Literal["file", "folder", "all"], Option(help="What is counted together.")
    ] = "file",
    connective: Annotated[
        list[str] | None,
        Option(metavar="WORDS", help="Count only these, and their senses. Joined by commas."),
    ] = None,
    depth: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Keep the first N steps of each sense.  [default: whole]"),
        Panel.SENSES,
    ] = None,
    expected: Annotated[
        bool,
        Option("--expected", help="Add up each sense's probabilities, which keeps rare ones."),
        Panel.SENSES,
    ] = False,
    most: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Keep the N most frequent senses and connectives."),
        Panel.OUTPUT,
    ] = None,
    plot: PlotFile = None,
    input_format: Annotated[
        Literal["text", "conllu"] | None, Option("--format", help="The format."), Panel.TEXTS
    ] = None,
    encoder: EncoderCopy = None,
    cache: Caching = True,
    jobs: Jobs = None,
) -> None:
    """Count senses and connectives by file or folder, and per 1,000 words."""
    from crfrank.discourse.corpus.inputs import list_inputs
    from crfrank.discourse.study.counts import count_connectives

    sources = list_inputs(files).files
    check_outputs([output, plot], [applying.model, *sources])
    COUNTS.choose(output, to)  # refuses a bad ending before the work
    counts = count_connectives(
        applying.tagger(cache, encoder),
        sources,
        by=by,
        connective=connective,
        depth=depth,
        expected=expected,
        most=most,
        format=input_format,
        encoding=applying.encoding,
        reparse=applying.reparse,
        jobs=jobs,
    )
    counts.write(output, to)
    if plot:
        counts.chart().save(plot)
