"""`crfrank connectives`: train and tag, and extract and associations for senses."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from crfrank.cli.connective_experiments import cv, evaluate, paper
from crfrank.cli.connective_options import (
    Applying,
    Caching,
    Corpora,
    CorpusReading,
    Encoding,
    Identifying,
    Jobs,
    LexiconName,
    SenseOptions,
    TextReading,
    Texts,
    TopSets,
    WithSenses,
    corpus_inputs,
)
from crfrank.cli.help import Panel
from crfrank.cli.learner import EncoderCopy
from crfrank.cli.output import OutputFile, check_model_output, check_outputs, tell
from crfrank.cli.project import project
from crfrank.cli.registry import add_commands, command, new_app
from crfrank.cli.scheduling import Scheduler, connected
from crfrank.cli.study import concordance, count
from crfrank.formats.endings import DATASETS, TaggedFormat

app = new_app("Find discourse connectives in text, and give each its senses.")


@command(
    "crfrank connectives train pcc -o german.model",
    "crfrank connectives train decided.csv --lexicon none -o study.model",
    main=["language", "lexicon", "encoder"],
)
def train(
    corpora: Corpora,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    *,
    reading: CorpusReading,
    identifying: Identifying,
    senses: WithSenses = True,
    sense_options: SenseOptions,
    taxonomy: Annotated[
        str | None,
        Option(
            metavar="NAME_OR_FILE",
            help="Refuse senses outside this taxonomy: pdtb3, pdtb2, versley, or a file of paths.",
        ),
        Panel.SENSES,
    ] = None,
    seed: Annotated[
        int,
        Option(metavar="N", min=0, max=2**32 - 1, help="The seed of every random choice."),
        Panel.RUNNING,
    ] = 0,
) -> None:
    """Train a tagger on annotated corpora."""
    from crfrank.discourse.training import train_tagger

    check_outputs(
        [output],
        [*corpus_inputs(corpora), *identifying.inputs, *sense_options.inputs, taxonomy],
    )
    check_model_output(output)
    options = vars(reading) | vars(identifying) | vars(sense_options)
    options.update(senses=senses, taxonomy=taxonomy, seed=seed)
    train_tagger(corpora, **options, log=tell).save(output)
    tell(f"wrote {output}")


@command(
    "crfrank connectives tag de text.txt",
    "crfrank connectives tag en texts/ -o found.xlsx",
    main=["language", "top"],
)
def tag(
    applying: Applying,
    files: Texts,
    *,
    to: Annotated[
        TaggedFormat | None,
        Option(help="What to write.  [default: by the ending of -o, else jsonl]"),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A file, or for pdtb, conll2016 and brat a folder.  [default: standard output]",
        ),
    ] = None,
    reading: TextReading,
    encoder: EncoderCopy = None,
    top: TopSets = 0,
    keep_connectives: Annotated[
        bool,
        Option("--keep-connectives", help="Give senses to the connectives that the input marks."),
        Panel.IDENTIFICATION,
    ] = False,
    cache: Caching = True,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Find the connectives in texts."""
    from crfrank.discourse.writers import write_tagged, writes_folder

    sources = reading.inputs(files)
    check_outputs([] if writes_folder(to, output) else [output], [applying.model, *sources])
    tagger = applying.tagger(cache, encoder)
    options: dict[str, Any] = {
        "to": to,
        **vars(reading),
        "encoding": applying.encoding,
        "reparse": applying.reparse,
        "top": top,
        "keep_connectives": keep_connectives,
    }
    with connected(scheduler) as cluster:
        if cluster:
            from crfrank.cluster.resuming import stamp
            from crfrank.cluster.texts import tag_on_cluster

            identity = applying, stamp(applying.file(encoder))
            tag_on_cluster(cluster, tagger, files, output, identity, **options)
        else:
            write_tagged(tagger, files, output, **options, jobs=jobs)


@command("crfrank connectives extract pcc --min-count 2 -o pcc.jsonl", main=["connective"])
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
    from crfrank.discourse.training import extract_senses
    from crfrank.formats.write import write_dataset

    lexicons = Identifying(lexicon).inputs
    check_outputs([output], [*corpus_inputs(corpora), *lexicons, *sense_options.inputs])
    DATASETS.by_ending(output)  # refuses a bad ending before the work
    options = vars(reading) | vars(sense_options)
    data = extract_senses(corpora, lexicon=lexicon, min_count=min_count, **options)
    write_dataset(data, output)
    tell(f"{len(data):,} instances with {data.instances.shape[1]:,} features")


@command("crfrank connectives associations eltec -o counts.tsv")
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
        Option(
            metavar="WORDS",
            help="The conjunctions, joined by commas.  [default: four of the language's]",
        ),
    ] = None,
    language: Annotated[
        str | None,
        Option(metavar="CODE", help="The language, such as de or en.  [default: recognised]"),
        Panel.TEXTS,
    ] = None,
    parser: Annotated[
        str | None,
        Option(metavar="NAME_OR_FOLDER", help="A spaCy pipeline.  [default: the language's]"),
        Panel.TEXTS,
    ] = None,
    encoding: Encoding = "utf-8",
    scheduler: Scheduler = None,
) -> None:
    """Count which verbs occur with which conjunctions, in unlabelled text."""
    from crfrank.discourse.senses.counting import count_associations, text_files

    sources = text_files(files)
    check_outputs([output], sources)
    options: dict[str, Any] = {"language": language, "parser": parser, "encoding": encoding}
    with connected(scheduler) as cluster:
        if cluster:
            from crfrank.cluster.texts import count_on_cluster

            counted = count_on_cluster(cluster, sources, conjunctions or (), **options)
        else:
            counted = count_associations(sources, conjunctions or (), **options)
    counted.write(output)
    tell(f"wrote {output}: {sum(counted.counts.values()):,} verbs beside a conjunction")


add_commands(app, tag, train, evaluate, cv, heading="Taggers")
add_commands(app, concordance, count, heading="A corpus study")
add_commands(app, project, extract, associations, paper, heading="Research")
