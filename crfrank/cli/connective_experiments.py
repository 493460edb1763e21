"""The connective commands that score taggers: evaluate, cv and paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from crfrank.cli.connective_options import (
    Applying,
    Corpora,
    CorpusReading,
    Identifying,
    SenseOptions,
    SenseResources,
    WithSenses,
    corpus_inputs,
)
from crfrank.cli.help import Panel
from crfrank.cli.learner import EncoderCopy, Running
from crfrank.cli.output import (
    PlotFile,
    Printing,
    ReportFile,
    check_outputs,
    notes,
    print_tables,
    tell,
)
from crfrank.cli.registry import command
from crfrank.cli.scheduling import Scheduler, connected
from crfrank.errors import InputError
from crfrank.reports.tables import Table

if TYPE_CHECKING:
    from crfrank.discourse.evaluation import TaggerEvaluation
    from crfrank.reports.pages import Sections


@dataclass(frozen=True)
class Showing(Printing):
    report: ReportFile = None
    show_connectives: Annotated[
        int, Option(metavar="N", min=0, help="Score the N most frequent connectives one by one.")
    ] = 20

    def evaluation(self, evaluation: "TaggerEvaluation", corpora: Sequence[str]) -> None:
        from crfrank.discourse.evaluation.reports import diagnosis, evaluation_tables

        if self.report:
            sections: Sections = {
                "Scores": evaluation_tables(evaluation)[::-1],
                **diagnosis(evaluation),
            }
            self.write_page(corpora, evaluation.description, sections)
        tables = evaluation_tables(evaluation, self.show_connectives, "--show-connectives chooses")
        self.show(evaluation.to_json(), tables)

    def write_page(self, corpora: Sequence[str], summary: str, sections: "Sections") -> None:
        from crfrank.reports.pages import write_page

        if self.report:
            names = ", ".join(Path(corpus).name for corpus in corpora)
            write_page(self.report, f"Connectives: {names}", summary, sections, notes)


@command(
    "crfrank connectives evaluate english.model gum:dev --report dev.html", main=["report", "json"]
)
def evaluate(
    applying: Applying, corpora: Corpora, *, encoder: EncoderCopy = None, showing: Showing
) -> None:
    """Score a tagger on annotated corpora."""
    from crfrank.discourse.evaluation import evaluate_on_corpora

    check_outputs([showing.report], [applying.model, *corpus_inputs(corpora)])
    tagger = applying.tagger(encoder=encoder)
    result = evaluate_on_corpora(
        tagger, corpora, reparse=applying.reparse, encoding=applying.encoding
    )
    showing.evaluation(result, corpora)


@command(
    "crfrank connectives cv pcc --report pcc.html",
    "crfrank connectives cv gum:train --test gum:dev",
    main=["folds", "test", "report", "encoder"],
)
def cv(
    corpora: Corpora,
    *,
    folds: Annotated[
        int, Option(metavar="N", min=2, help="Folds of whole documents."), Panel.SPLITS
    ] = 10,
    test: Annotated[
        list[str] | None,
        Option(metavar="CORPUS", help="Test on this instead of on folds."),
        Panel.SPLITS,
    ] = None,
    extra: Annotated[
        list[str] | None,
        Option(metavar="CORPUS", help="Add this to every training set."),
        Panel.SPLITS,
    ] = None,
    extra_weight: Annotated[
        float,
        Option(metavar="NUMBER", min=0, help="What a document of --extra counts for."),
        Panel.SPLITS,
    ] = 1.0,
    curve: Annotated[
        bool,
        Option("--curve", help="Give scores for growing shares of the training data."),
        Panel.SPLITS,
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
    from crfrank.discourse.training import new_tagger
    from crfrank.discourse.validation import cross_validate_tagger, tagger_learning_curve
    from crfrank.reports.experiments import curve_chart, curve_table

    if plot and not curve:
        raise InputError("--plot draws the learning curve, so it needs --curve")
    test, extra = test or [], extra or []
    inputs = [*corpus_inputs(corpora + test + extra), *identifying.inputs, *sense_options.inputs]
    check_outputs([showing.report, plot], inputs)
    documents = reading.load(corpora)
    settings = vars(identifying) | vars(sense_options)
    tagger = new_tagger(documents, **settings, senses=senses, seed=running.seed, log=tell)
    options: dict[str, Any] = {"test": reading.load(test), "extra": reading.load(extra)}
    options.update(folds=folds, extra_weight=extra_weight, seed=running.seed, n_jobs=running.n_jobs)
    with connected(scheduler):
        if not curve:
            showing.evaluation(cross_validate_tagger(tagger, documents, **options), corpora)
            return
        result = tagger_learning_curve(tagger, documents, **options)
    table, chart = curve_table(result), curve_chart(result)
    if plot:
        chart.save(plot)
    showing.write_page(corpora, result.plan.describe(), {"Learning curve": [table, chart]})
    showing.show(result.to_json(), [table])


@command("crfrank connectives paper examples -o tables", main=["wordnet"])
def paper(
    corpora: Corpora,
    output: Annotated[
        Path,
        Option(
            "--output", "-o", metavar="FOLDER", help="Where to write the tables and the figure."
        ),
    ],
    *,
    reading: CorpusReading,
    resources: SenseResources,
    jobs: Annotated[
        int, Option(metavar="N", help="Cores to use.  [default: all]"), Panel.RUNNING
    ] = 0,
) -> None:
    """Make Tables 1 to 4 and Figure 2 of Versley (2011) from nachdem and während."""
    from crfrank.discourse.senses.paper import paper_files, reproduce_paper

    def show(tables: Sequence[Table]) -> None:
        print_tables(tables)
        print(flush=True)

    check_outputs(paper_files(output), [*corpus_inputs(corpora), *resources.inputs])
    options = vars(reading) | vars(resources)
    reproduce_paper(corpora, output, **options, n_jobs=jobs or -1, show=show)
    tell(f"wrote the tables and Figure 2 to {output}")
