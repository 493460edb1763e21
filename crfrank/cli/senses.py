"""The connective commands that concern senses alone: extract and associations."""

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
from crfrank.cli.output import OutputFile, check_outputs, tell
from crfrank.cli.scheduling import Scheduler, connected
from crfrank.cli.sense_options import SenseOptions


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
