"""The command that scores a saved model."""

from pathlib import Path

from crfrank.cli.learner import Data
from crfrank.cli.output import Printing, ReportFile, check_outputs
from crfrank.cli.reading import Reading
from crfrank.cli.saved import ModelFile, load_ranker
from crfrank.cli.scores import MOST_LABEL_ROWS, ShownLabels, outcome_tables, shown_labels


def evaluate(
    model: ModelFile,
    data: Data,
    *,
    report: ReportFile = None,
    show_labels: ShownLabels = None,
    printing: Printing,
    reading: Reading,
) -> None:
    """Score a model on labelled rows."""
    from crfrank.experiments.evaluation import evaluate_model
    from crfrank.reports.diagnosis import coverage_table
    from crfrank.reports.experiment_page import diagnose_rows
    from crfrank.reports.inspection import describe_settings
    from crfrank.reports.pages import write_page

    check_outputs([report], [model, *reading.inputs(data)])
    ranker = load_ranker(model)
    primary = ranker.reading_.primary
    result = evaluate_model(ranker, reading.dataset_for(ranker, data), primary=primary)
    rows, probabilities = result.data, result.probabilities
    labels = shown_labels(show_labels, rows.gold, result.taxonomy, MOST_LABEL_ROWS)
    per_label, overall = outcome_tables(result.scores, f"{len(rows):,} rows", labels, primary)
    if report:
        diagnosis = diagnose_rows(rows, result.predicted, probabilities, result.taxonomy)
        title = f"Evaluation: {model.name} on {Path(rows.source).name}"
        summary = f"{describe_settings(ranker)}."
        write_page(report, title, summary, {"Scores": [overall, per_label], **diagnosis})
    coverage = [] if probabilities is None else [coverage_table(probabilities, result.correct)]
    printing.show(result.to_json(), [per_label, *coverage, overall])
