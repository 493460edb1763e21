"""The connective commands that concern senses alone: extract, associations and paper."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crfrank.cli.connective_options import (
    Corpora,
    CorpusReading,
    Encoding,
    Identifying,
    LexiconName,
    corpus_inputs,
)
from crfrank.cli.learner import split_lists
from crfrank.cli.output import OutputFile, check_outputs, print_tables, tell
from crfrank.cli.scheduling import Scheduler, connected
from crfrank.cli.sense_options import SenseOptions, SenseResources
from crfrank.reports.tables import Style

_TABLE_STYLES: dict[str, Style] = {"md": "markdown", "tex": "latex"}


def extract(
    corpora: Corpora,
    *,
    output: OutputFile = None,
    lexicon: LexiconName = None,
    min_count: Annotated[
        int, Option(metavar="N", min=1, help="Leave out features in fewer than N instances.")
    ] = 1,
    reading: CorpusReading,
    sense_options: SenseOptions,
) -> None:
    """Write an instance for each connective with senses, for cv, sweep, ablate and so on."""
    from crfrank.formats.writers import output_format, write_dataset

    identifying = Identifying(lexicon)
    check_outputs([output], [*corpus_inputs(corpora), *identifying.inputs, *sense_options.inputs])
    output_format(output, None)
    documents = reading.load(corpora)
    listed = identifying.chosen_lexicon(documents).senses
    data = sense_options.model().with_default_lexicon(listed).dataset(documents)
    rows_with_feature = (data.instances.values != 0).sum(axis=0)
    (frequent,) = (rows_with_feature >= min_count).nonzero()
    data = replace(data, instances=data.instances.with_columns(frequent))
    write_dataset(data, output)
    tell(f"{len(data):,} instances with {data.instances.shape[1]:,} features")


def associations(
    files: Annotated[
        list[str],
        Argument(
            metavar="FILE...", help="Text or CoNLL-U files, folders, or a corpus such as eltec."
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The table to write.")],
    *,
    conjunctions: Annotated[
        list[str] | None,
        Option(metavar="WORDS", help="Joined by commas.  [default: four of the language's]"),
    ] = None,
    language: Annotated[
        str | None, Option(metavar="CODE", help="Such as de or en.  [default: recognised]")
    ] = None,
    parser: Annotated[
        str | None,
        Option(metavar="NAME_OR_FOLDER", help="A spaCy pipeline.  [default: the language's]"),
    ] = None,
    encoding: Encoding = "utf-8",
    scheduler: Scheduler = None,
) -> None:
    """Count which verbs occur with which conjunctions, in unlabelled text."""
    from crfrank.discourse.readers.options import CorpusOptions
    from crfrank.discourse.senses.counting import count_associations, text_files

    sources = text_files(files)
    check_outputs([output], sources)
    options = CorpusOptions(parser, False, language and language.strip().lower(), encoding)
    with connected(scheduler) as cluster:
        if cluster:
            from crfrank.cluster.texts import count_on_cluster

            counted = count_on_cluster(cluster, sources, split_lists(conjunctions), options)
        else:
            counted = count_associations(sources, split_lists(conjunctions), options)
    counted.write(output)
    tell(f"wrote {output}: {sum(counted.counts.values()):,} verbs beside a conjunction")


def paper(
    corpora: Corpora,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FOLDER", help="For the tables and the figure.")
    ],
    *,
    reading: CorpusReading,
    resources: SenseResources,
    jobs: Annotated[int, Option(metavar="N", help="Cores to use.  [default: all]")] = 0,
) -> None:
    """Make Tables 1 to 4 and Figure 2 of Versley (2011) from nachdem and während."""
    from crfrank.discourse.readers import tueba
    from crfrank.discourse.senses.paper import Study, numbered_tables
    from crfrank.runtime.files import replacing

    inputs = corpus_inputs(corpora)
    tables = [output / f"table{n}.{ending}" for n in range(1, 5) for ending in _TABLE_STYLES]
    figures = [output / f"figure2.{ending}" for ending in ("svg", "pdf")]
    check_outputs([*tables, *figures], [*inputs, *resources.inputs])
    if not reading.parser and all(file.name.lower().endswith(tueba.SUFFIXES) for file in inputs):
        reading = replace(reading, gold_trees=True)  # as he used the treebank's
    documents, features = reading.load(corpora), resources.features()
    nachdem = Study.of("nachdem", documents, features, jobs or -1)
    waehrend = Study.of("während", documents, features, jobs or -1)
    for number, (main, *others) in enumerate(numbered_tables(nachdem, waehrend), 1):
        parts = [replace(main, title=f"Table {number}. {main.title}"), *others]
        print_tables(parts)
        print(flush=True)
        for ending, style in _TABLE_STYLES.items():
            with replacing(output / f"table{number}.{ending}") as stream:
                print("\n\n".join(table.render(style) for table in parts), file=stream)
    chart = nachdem.learning_curves()
    for figure in figures:
        chart.save(figure)
    tell(f"wrote the tables and Figure 2 to {output}")
