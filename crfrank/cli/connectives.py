"""`crfrank connectives`: training, scoring and applying a tagger of discourse connectives."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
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
from crfrank.cli.learner import Running
from crfrank.cli.output import PlotFile, Printing, ReportFile, check_outputs, tell
from crfrank.cli.project import project
from crfrank.cli.registry import add_commands, new_app
from crfrank.cli.scheduling import Scheduler, connected
from crfrank.cli.sense_options import SenseOptions
from crfrank.cli.senses import associations, extract, paper
from crfrank.errors import InputError

if TYPE_CHECKING:
    from crfrank.discourse.evaluation import Evaluation
    from crfrank.discourse.tagger import ConnectiveTagger
    from crfrank.discourse.text.document import Document
    from crfrank.reports.pages import Block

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


@dataclass(frozen=True)
class Showing(Printing):
    report: ReportFile = None
    show_connectives: Annotated[
        int, Option(metavar="N", min=0, help="Score the N most frequent connectives singly.")
    ] = 20

    def evaluation(self, evaluation: "Evaluation", title: str, summary: str) -> None:
        from crfrank.discourse.reports import diagnosis, evaluation_tables

        heading = summary[0].upper() + summary[1:]
        if self.report:
            scores = evaluation_tables(evaluation, heading)[::-1]
            self.write_page(title, summary, {"Scores": scores, **diagnosis(evaluation)})
        tables = evaluation_tables(evaluation, heading, self.show_connectives)
        self.show(evaluation.to_json(), tables)

    def write_page(self, title: str, summary: str, sections: dict[str, Sequence["Block"]]) -> None:
        from crfrank.reports.pages import write_page

        if self.report:
            write_page(self.report, f"Connectives: {title}", summary, sections)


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


def evaluate(applying: Applying, corpora: Corpora, showing: Showing) -> None:
    """Score a tagger on annotated corpora."""
    from crfrank.discourse.corpus import load_corpus
    from crfrank.discourse.evaluation import evaluate_tagger
    from crfrank.discourse.text.document import bare

    check_outputs([showing.report], [applying.model, *corpus_inputs(corpora)])
    tagger = applying.tagger()
    options = tagger.corpus_options(applying.encoding)
    documents = []
    for corpus in corpora:
        loaded = load_corpus(corpus, options)
        tagger.check_language([word for d in loaded[:100] for word in d.words[:200]], corpus)
        documents += loaded
    evaluation = evaluate_tagger(
        tagger, list(map(bare, documents)) if applying.reparse else documents
    )
    showing.evaluation(evaluation, _names(corpora), f"{len(documents):,} documents")


def cv(
    corpora: Corpora,
    *,
    folds: Annotated[int, Option(metavar="N", min=2, help="Folds of whole documents.")] = 10,
    test: Annotated[
        list[str] | None, Option(metavar="CORPUS", help="Test on this instead of on folds.")
    ] = None,
    extra: Annotated[
        list[str] | None, Option(metavar="CORPUS", help="Add this to every training set.")
    ] = None,
    extra_weight: Annotated[
        float, Option(metavar="NUMBER", min=0, help="What a document of --extra counts for.")
    ] = 1.0,
    curve: Annotated[
        bool, Option("--curve", help="Give scores for growing shares of the training data.")
    ] = False,
    plot: PlotFile = None,
    showing: Showing,
    reading: CorpusReading,
    identifying: Identifying,
    senses: WithSenses = True,
    sense_options: SenseOptions,
    running: Running,
    scheduler: Scheduler = None,
) -> None:
    """Cross-validate a tagger, or draw its learning curve."""
    from crfrank.discourse.validation import Experiment

    if plot and not curve:
        raise InputError("--plot draws the learning curve, so it needs --curve")
    test, extra = test or [], extra or []
    inputs = [*corpus_inputs(corpora + test + extra), *identifying.inputs, *sense_options.inputs]
    check_outputs([showing.report, plot], inputs)
    documents = reading.load(corpora)
    tagger = new_tagger(documents, identifying, sense_options if senses else None, running.seed)
    tested, added = reading.load(test), reading.load(extra)
    experiment = Experiment(
        tagger, documents, folds, running.seed, tested, added, extra_weight, running.n_jobs
    )
    with connected(scheduler):
        if not curve:
            showing.evaluation(experiment.run(), _names(corpora), experiment.describe())
            return
        result = experiment.curve()
    table, chart = result.table(experiment.describe()), result.chart()
    if plot:
        chart.save(plot)
    showing.write_page(_names(corpora), experiment.describe(), {"Learning curve": [table, chart]})
    showing.show(result.to_json(), [table])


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


def _names(corpora: Sequence[str]) -> str:
    return ", ".join(Path(corpus).name for corpus in corpora)


add_commands(app, train, evaluate, cv, tag, project, extract, associations, paper)
