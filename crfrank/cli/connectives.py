"""`crfrank connectives`: training, scoring and applying a tagger of discourse connectives."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from crfrank.cli.connective_options import (
    Applying,
    Corpora,
    CorpusReading,
    Identifying,
    corpus_inputs,
    describe_training,
)
from crfrank.cli.output import check_outputs, tell
from crfrank.cli.project import project
from crfrank.cli.registry import add_commands, new_app
from crfrank.cli.scheduling import Scheduler, connected
from crfrank.cli.sense_options import SenseOptions
from crfrank.cli.senses import associations, extract
from crfrank.errors import InputError

if TYPE_CHECKING:
    from crfrank.discourse.tagger import ConnectiveTagger
    from crfrank.discourse.text.document import Document

app = new_app("Find discourse connectives in text, and give each its senses.")

Output = Literal["jsonl", "conllu", "csv", "html"]
WithSenses = Annotated[bool, Option("--senses/--no-senses", help="Model senses as well.")]
_OUTPUTS: dict[str, Output] = {
    ".conllu": "conllu",
    ".conll": "conllu",
    ".csv": "csv",
    ".html": "html",
    ".htm": "html",
}
_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".tsv", ".docx", ".pdf", ".xml")


def train(
    corpora: Corpora,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    *,
    reading: CorpusReading,
    identifying: Identifying,
    senses: WithSenses = True,
    sense_options: SenseOptions,
    seed: Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="For the forest.")] = 0,
) -> None:
    """Train a tagger on annotated corpora."""
    check_outputs([output], [*corpus_inputs(corpora), *identifying.inputs, *sense_options.inputs])
    documents = reading.load(corpora)
    tagger = new_tagger(documents, identifying, sense_options if senses else None, seed)
    tagger.fit(documents).save(output)
    tell(f"wrote {output}")


def tag(
    applying: Applying,
    files: Annotated[
        list[str],
        Argument(
            metavar="FILE...", help="Text or CoNLL-U files, folders, or - for standard input."
        ),
    ],
    *,
    to: Annotated[
        Output | None, Option(help="What to write.  [default: by the ending of -o, else jsonl]")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Instead of standard output.")
    ] = None,
    input_format: Annotated[
        Literal["text", "conllu"] | None,
        Option("--format", help="The input's format, if it is not recognised."),
    ] = None,
    cache: Annotated[bool, Option("--cache/--no-cache", help="Keep parses on disk.")] = True,
    jobs: Annotated[
        int | None, Option(metavar="N", min=1, help="Cores to use.  [default: all]")
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """Find the connectives in text or CoNLL-U."""
    from crfrank.discourse.streaming import input_files, tag_files
    from crfrank.discourse.writers import WRITERS
    from crfrank.formats.text import open_output
    from crfrank.runtime.progress import track

    to, sources = to or _output_by_name(output), input_files(files)
    check_outputs([output], [applying.model, *sources])
    tagger = applying.tagger()
    tagger.cache = cache
    writer = WRITERS[to]
    how: Any = {
        "encoding": applying.encoding,
        "input_format": input_format,
        "reparse": applying.reparse,
    }
    with connected(scheduler) as cluster, ExitStack() as stack:
        if cluster:
            from crfrank.cluster.resuming import stamp
            from crfrank.cluster.texts import tagged_files

            identity = applying, stamp(applying.model)
            parts = stack.enter_context(tagged_files(cluster, tagger, sources, to, identity, **how))
        else:
            parts = tag_files(
                tagger,
                track(sources, "files"),
                writer.render,
                **how,
                keep_lines=writer.needs_lines,
                n_jobs=jobs or -1,
            )
        with open_output(output) as stream:
            writer.write(stream, parts)


def new_tagger(
    documents: Sequence["Document"],
    identifying: Identifying,
    senses: SenseOptions | None,
    seed: int,
) -> "ConnectiveTagger":
    from crfrank.discourse.identify.runs import RunIdentifier
    from crfrank.discourse.tagger import ConnectiveTagger

    identifier = identifying.identifier(documents, seed)
    describe_training(documents, identifier.lexicon)
    model = replace(senses.model(), encoder=identifying.encoder) if senses else None
    if model and isinstance(identifier, RunIdentifier):
        model = identifier.sense_model()
    return ConnectiveTagger(identifier, model)


def _output_by_name(output: Path | None) -> Output:
    ending = Path(str(output).lower().removesuffix(".gz")).suffix
    if ending in _NOT_WRITTEN:
        raise InputError(f"tag writes .jsonl, .conllu, .csv or .html, not {ending}", output)
    return _OUTPUTS.get(ending, "jsonl")


add_commands(app, train, tag, project, extract, associations)
