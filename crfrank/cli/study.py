"""The commands of a corpus study: `crfrank connectives concordance` and `count`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from crfrank.cli.connective_options import Applying, Caching, Jobs, TextReading, TopSets
from crfrank.cli.help import Panel
from crfrank.cli.learner import EncoderCopy
from crfrank.cli.output import OutputFile, PlotFile, check_outputs, tell
from crfrank.cli.registry import command
from crfrank.errors import InputError
from crfrank.formats.endings import CONCORDANCES, COUNTS, CountFormat

Senses = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Only these senses, such as Concession. Joined by commas."),
]
Conditions = Annotated[
    list[str] | None,
    Option(metavar="CONDITION", help="Only such texts, as in genre=novel or 'year>=1900'."),
]


@dataclass(frozen=True)
class ApplyingIfNamed(Applying):
    """These commands also work without a model, so each has its own way to name one."""

    model: Path = Path()


@command(
    "crfrank connectives concordance während texts/ --sample 300 -o uses.xlsx",
    "crfrank connectives concordance tagged.conllu --sense Concession --where genre=novel",
    without=["model", "reparse", "threshold"],
)
def concordance(
    arguments: Annotated[
        list[str],
        Argument(
            metavar="[FORM] FILE...",
            help="A form such as weil, 'so that' or 'um ... zu', where commas join several. "
            "Without one, all connectives. Then texts, what `tag` wrote, or an annotated corpus.",
        ),
    ],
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
    sense: Senses = None,
    where: Conditions = None,
    seed: Annotated[int, Option(metavar="N", help="The seed of the sample."), Panel.RUNNING] = 0,
    model: Annotated[
        Path | None,
        Option("--model", metavar="MODEL", help="A tagger, or a ready one, to propose senses."),
    ] = None,
    top: TopSets = 0,
    reading: TextReading,
    applying: ApplyingIfNamed,
    encoder: EncoderCopy = None,
    cache: Caching = True,
) -> None:
    """List every occurrence of a word or a sense, in a table to annotate."""
    from crfrank.discourse.study.concordance import concordance
    from crfrank.discourse.study.sources import Sources
    from crfrank.formats.answers import refuse_replacing_answers

    # A folder may be called like the word that is sought in it.
    first = arguments[0]
    is_file = Path(first).exists() and (bool(sense or Path(first).suffix) or "/" in first)
    form, files = (None, arguments) if is_file or len(arguments) == 1 else (first, arguments[1:])
    keywords: Any = {**vars(reading), "encoding": applying.encoding}
    check_outputs([output], [model, *Sources(files, keywords).inputs])
    CONCORDANCES.by_ending(output)  # refuses a bad ending before the work
    refuse_replacing_answers(output)
    found = concordance(
        form,
        files,
        model=replace(applying, model=model).tagger(cache, encoder) if model else None,
        sense=sense,
        where=where,
        sample=sample,
        seed=seed,
        top=top,
        **keywords,
    )
    found.write(output)
    drawn = f"{len(found.uses):,} of " * (len(found.uses) < found.total)
    summary = f"{drawn}{found.total:,} occurrence{'s' * (found.total != 1)}"
    tell(f"wrote {output}: {summary}" if output else summary)


@command(
    "crfrank connectives count de corpus.csv --by genre -o counts.csv",
    "crfrank connectives count tagged.conllu --by genre --sense Concession --compare",
    without=["model"],
)
def count(
    arguments: Annotated[
        list[str],
        Argument(
            metavar="[MODEL] FILE...",
            help="A tagger, or a ready one such as de, and texts. Without a model: what `tag` "
            "wrote, or an annotated corpus.",
        ),
    ],
    *,
    output: OutputFile = None,
    to: Annotated[
        CountFormat | None,
        Option(help="What to write.  [default: by the ending of -o, else text]"),
        Panel.OUTPUT,
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(
            metavar="ATTRIBUTES",
            help="What is counted together: attributes such as genre,year, or file, folder, "
            "document or all.  [default: file]",
        ),
    ] = None,
    connective: Annotated[
        list[str] | None,
        Option(metavar="WORDS", help="Count only these, and their senses. Joined by commas."),
    ] = None,
    sense: Senses = None,
    where: Conditions = None,
    compare: Annotated[
        bool,
        Option("--compare", help="Give rate ratios between the groups, or a trend, with tests."),
    ] = False,
    checked: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Correct the counts by a random concordance that is decided."),
    ] = None,
    reference: Annotated[
        str | None, Option(metavar="VALUE", help="Compare each group with this one."), Panel.OUTPUT
    ] = None,
    unit: Annotated[
        str,
        Option(
            metavar="ATTRIBUTE",
            help="What intervals and tests take as independent, such as author.",
        ),
        Panel.OUTPUT,
    ] = "document",
    cross: Annotated[
        bool, Option("--cross", help="Count each sense for each connective."), Panel.OUTPUT
    ] = False,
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
    prepositions: Annotated[
        bool,
        Option("--prepositions/--no-prepositions", help="Count prepositions, such as wegen."),
        Panel.IDENTIFICATION,
    ] = True,
    most: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Keep the N most frequent senses and connectives."),
        Panel.OUTPUT,
    ] = None,
    plot: PlotFile = None,
    reading: TextReading,
    applying: ApplyingIfNamed,
    encoder: EncoderCopy = None,
    cache: Caching = True,
    jobs: Jobs = None,
) -> None:
    """Count senses and connectives in groups of texts, and test the differences."""
    from crfrank.discourse.study.counts import count_connectives
    from crfrank.discourse.study.sources import Sources

    model, files = (
        (Path(arguments[0]), arguments[1:]) if _is_model(arguments[0]) else (None, arguments)
    )
    if not files:
        raise InputError("name the texts after the model", model)
    if not model and applying != ApplyingIfNamed(encoding=applying.encoding):
        raise InputError("`parser=`, `reparse=True`, `threshold=` and `language=` need a model")
    keywords: Any = {**vars(reading), "encoding": applying.encoding}
    check_outputs([output, plot], [model, *(checked or ()), *Sources(files, keywords).inputs])
    COUNTS.choose(output, to)  # refuses a bad ending before the work
    counts = count_connectives(
        replace(applying, model=model).tagger(cache, encoder) if model else None,
        files,
        by=by or "file",
        connective=connective,
        sense=sense,
        where=where,
        depth=depth,
        cross=cross,
        expected=expected,
        prepositions=prepositions,
        checked=checked or (),
        unit=unit,
        most=most,
        reparse=applying.reparse,
        jobs=jobs,
        **keywords,
    )
    result = counts.compare(reference) if compare or reference is not None else counts
    result.write(output, to)
    if plot:
        result.chart().save(plot)


def _is_model(name: str) -> bool:
    from zipfile import is_zipfile

    from crfrank.discourse.ready.recipes import READY

    if not Path(name).is_file():
        return name in READY
    return name.endswith(".model") or (is_zipfile(name) and not name.lower().endswith(".xlsx"))
