"""The command that scores a saved model."""

from pathlib import Path
from typing import Annotated

from typer import Option

from crfrank.cli.experiments import LABEL_ROWS, ShownLabels, outcome_tables
from crfrank.cli.learner import Data, EncoderCopy, ModelFile, load_ranker
from crfrank.cli.output import Printing, ReportFile, check_outputs, notes
from crfrank.cli.reading import Reading, tell_roles
from crfrank.cli.registry import command


@command(
    "crfrank evaluate tickets.model checked.csv --report checked.html",
    "crfrank evaluate june.model checked.csv --against may.model",
    main=["report", "show_labels", "json"],
)
def evaluate(
    model: ModelFile,
    data: Data,
    *,
    against: Annotated[
        Path | None,
        Option(metavar="MODEL", help="An older model: show what got better and what got worse."),
    ] = None,
    report: ReportFile = None,
    show_labels: ShownLabels = None,
    encoder: EncoderCopy = None,
    printing: Printing,
    reading: Reading,
) -> None:
    """Score a model on labelled rows."""
    from crfrank.experiments.changes import compare_models
    from crfrank.experiments.outcomes import choose_labels
    from crfrank.experiments.validation import evaluate_model
    from crfrank.reports.changes import change_section, change_tables
    from crfrank.reports.diagnosis import coverage_table, risk_tables
    from crfrank.reports.pages import Sections

    check_outputs([report], [model, against, *reading.inputs(data)])
    ranker = load_ranker(model, encoder, as_estimator=bool(report))  # the page names its settings
    if against:
        comparison = compare_models(ranker, load_ranker(against, None), data, **reading.keywords)
        tell_roles((result := comparison.new).data)
    else:
        result = evaluate_model(ranker, reading.dataset(data, like=ranker))
    labels = choose_labels(
        show_labels or LABEL_ROWS, result.gold, result.taxonomy, result.predicted
    )
    primary = ranker.schema_.primary
    per_label, overall = outcome_tables(result, f"{len(result.gold):,} rows", labels, primary)
    if report:
        from crfrank.reports.experiments import write_evaluation  # it loads scikit-learn

        chosen = labels if show_labels else None
        changes = change_section(comparison, against.name) if against else []
        sections: Sections = {"Scores": [overall], "Changes": changes}
        write_evaluation(report, model.name, ranker, sections, result, labels=chosen, notes=notes)
    coverage = [] if result.probabilities is None else [coverage_table(result)]
    tables = [per_label, *coverage, *risk_tables(result), overall]
    if against:
        printing.show(comparison.to_json(), [*tables, *change_tables(comparison, against.name)])
    else:
        printing.show(result.to_json(), tables)
