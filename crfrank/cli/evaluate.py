"""The command that scores a saved model."""

from crfrank.cli.experiments import LABEL_ROWS, ShownLabels, outcome_tables
from crfrank.cli.learner import Data, EncoderCopy, ModelFile, load_ranker
from crfrank.cli.output import Printing, ReportFile, check_outputs, notes
from crfrank.cli.reading import Reading
from crfrank.cli.registry import command


@command(
    "crfrank evaluate tickets.model checked.csv --report checked.html",
    main=["report", "show_labels", "json"],
)
def evaluate(
    model: ModelFile,
    data: Data,
    *,
    report: ReportFile = None,
    show_labels: ShownLabels = None,
    encoder: EncoderCopy = None,
    printing: Printing,
    reading: Reading,
) -> None:
    """Score a model on labelled rows."""
    from crfrank.experiments.outcomes import choose_labels
    from crfrank.experiments.validation import evaluate_model
    from crfrank.reports.diagnosis import coverage_table
    from crfrank.reports.experiments import write_evaluation

    check_outputs([report], [model, *reading.inputs(data)])
    ranker = load_ranker(model, encoder, as_estimator=bool(report))  # the page names its settings
    result = evaluate_model(ranker, reading.dataset(data, like=ranker))
    labels = choose_labels(
        show_labels or LABEL_ROWS, result.gold, result.taxonomy, result.predicted
    )
    primary = ranker.schema_.primary
    per_label, overall = outcome_tables(result, f"{len(result.gold):,} rows", labels, primary)
    if report:
        chosen = labels if show_labels else None
        sections = {"Scores": [overall]}
        write_evaluation(report, model.name, ranker, sections, result, labels=chosen, notes=notes)
    coverage = [] if result.probabilities is None else [coverage_table(result)]
    printing.show(result.to_json(), [per_label, *coverage, overall])
