"""The commands that fit many models and keep none: cv, sweep, benchmark, ablate and curve."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from crfrank.cli.learner import Data, Learner, Running, Settings, split_lists
from crfrank.cli.output import PlotFile, Printing, ReportFile, check_outputs
from crfrank.cli.reading import Reading
from crfrank.cli.scheduling import connected
from crfrank.cli.scores import MOST_LABEL_ROWS, ShownLabels, outcome_tables, shown_labels
from crfrank.cli.splitting import Splitting
from crfrank.errors import InputError

if TYPE_CHECKING:
    from crfrank.experiments.plans import Plan
    from crfrank.reports.pages import Sections

Goal = Annotated[Literal["dice", "equal"], Option(help="What choices are made for.")]
_MOST_LABEL_COLUMNS = 6
_MOST_LABEL_CURVES = 12


def cv(
    data: Data,
    splitting: Splitting,
    *,
    report: ReportFile = None,
    show_labels: ShownLabels = None,
    printing: Printing,
    learner: Learner = "crf",
    settings: Settings,
    running: Running,
    reading: Reading,
) -> None:
    """Cross-validate a learner."""
    from crfrank.experiments.validation import cross_validate
    from crfrank.reports.experiment_page import write_report

    plan = _plan(data, splitting, settings, running, reading, [report])
    labels = shown_labels(show_labels, plan.tested.gold, plan.taxonomy, MOST_LABEL_ROWS)
    model = settings.model(learner, plan.data, running)
    with connected(splitting.scheduler):
        outcome = cross_validate(model, plan, running.n_jobs, probabilities=bool(report))
    tables = outcome_tables(outcome.scores, plan.describe(), labels, splitting.primary)
    if report:
        write_report(report, "Cross-validation", model, {"Scores": tables[::-1]}, outcome)
    printing.show(outcome.scores.to_json(), tables)


def sweep(
    data: Data,
    splitting: Splitting,
    *,
    metric: Goal = "dice",
    span: Annotated[
        tuple[float, float] | None,
        Option("--range", metavar="LOW HIGH", help="The values to show; all are searched."),
    ] = None,
    steps: Annotated[
        int, Option(metavar="N", min=2, max=1_000_000, help="How many values to show.")
    ] = 13,
    plot: PlotFile = None,
    report: ReportFile = None,
    printing: Printing,
    settings: Settings,
    running: Running,
    reading: Reading,
) -> None:
    """Find the best bias towards sets with several labels."""
    from crfrank.experiments.sweep import sweep_bias
    from crfrank.reports.experiment_page import write_report

    if settings.bias is not None or settings.decode == "dice":
        raise InputError("a sweep tries every bias itself, so it takes no --bias or --decode dice")
    if span and not -1e30 < span[0] < span[1] < 1e30:
        raise InputError("--range takes two finite numbers, the lower one first")
    plan = _plan(data, splitting, settings, running, reading, [plot, report])
    model = settings.model("crf", plan.data, running)
    with connected(splitting.scheduler):
        result = sweep_bias(model, plan, metric, running.n_jobs, probabilities=bool(report))
    biases = result.grid(steps, span)
    curve, choice = result.tables(biases)
    if plot:
        result.chart(span).save(plot)
    if report:
        sections: Sections = {"Bias": [choice, result.chart(span), curve]}
        write_report(report, "Bias sweep", model, sections, result.unbiased, "no bias")
    printing.show(result.to_json(biases), [curve, choice])


def benchmark(
    data: Data,
    splitting: Splitting,
    *,
    metric: Goal = "dice",
    plot: PlotFile = None,
    report: ReportFile = None,
    show_labels: ShownLabels = None,
    printing: Printing,
    settings: Settings,
    running: Running,
    reading: Reading,
) -> None:
    """Compare the CRF with one-vs-all, greedy SVMs and baselines.

    One-vs-all and "CRF tuned" are tuned for --metric, unless --l2 or --tune none is given.
    """
    from crfrank.experiments.benchmark import compare
    from crfrank.reports.experiment_page import write_report

    if settings.decode:
        raise InputError("a benchmark shows both ways to decode, so it takes no --decode")
    plan = _plan(data, splitting, settings, running, reading, [plot, report])
    labels = shown_labels(show_labels, plan.tested.gold, plan.taxonomy, _MOST_LABEL_COLUMNS)
    if settings.tune is None:
        settings = replace(settings, tune=metric if settings.l2 is None else "none")
    build = partial(settings.model, data=plan.data, running=running, lenient=True)
    crf, rivals = build("crf"), {"greedy": build("greedy"), "one-vs-all": build("ova")}
    with connected(splitting.scheduler):
        result = compare(plan, crf, rivals, metric, running.n_jobs, probabilities=bool(report))
    tables = result.tables(labels, timed=True)
    if plot:
        result.chart().save(plot)
    if report:
        sections: Sections = {"Systems": [*tables, result.chart()]}
        write_report(report, "Benchmark", crf, sections, result.outcomes["CRF"], "CRF")
    printing.show({"systems": result.to_json()}, tables)


def ablate(
    data: Data,
    splitting: Splitting,
    *,
    base: Annotated[
        list[str] | None,
        Option(metavar="GROUPS", help="Feature groups that every setting keeps: a,b or 'lex*'."),
    ] = None,
    vary: Annotated[
        list[str] | None,
        Option(metavar="GROUPS", help="Feature groups to add and remove.  [default: all others]"),
    ] = None,
    plot: PlotFile = None,
    report: ReportFile = None,
    show_labels: ShownLabels = None,
    printing: Printing,
    learner: Learner = "crf",
    settings: Settings,
    running: Running,
    reading: Reading,
) -> None:
    """Measure what each feature group contributes.

    A feature named tense:main=past belongs to the group tense. So does a table's column tense.
    """
    from crfrank.experiments import ablation
    from crfrank.reports.experiment_page import write_report

    plan = _plan(data, splitting, settings, running, reading, [plot, report])
    labels = shown_labels(show_labels, plan.tested.gold, plan.taxonomy, _MOST_LABEL_COLUMNS)
    model = settings.model(learner, plan.data, running)
    with connected(splitting.scheduler):
        result = ablation.ablate(
            model,
            plan,
            split_lists(base),
            split_lists(vary),
            running.n_jobs,
            probabilities=bool(report),
        )
    tables = result.tables(labels)
    if plot:
        result.chart().save(plot)
    if report:
        sections: Sections = {"Feature groups": [*tables, result.chart()]}
        write_report(report, "Ablation", model, sections, result.outcomes["all"], "all groups")
    printing.show({"settings": result.to_json()}, tables)


def curve(
    data: Data,
    splitting: Splitting,
    *,
    shares: Annotated[
        str, Option(metavar="LIST", help="The shares of the training data to try.")
    ] = "0.2,0.4,0.6,0.8,1",
    plot: PlotFile = None,
    show_labels: ShownLabels = None,
    printing: Printing,
    learner: Learner = "crf",
    settings: Settings,
    running: Running,
    reading: Reading,
) -> None:
    """Show how scores grow with the amount of training data."""
    from crfrank.experiments.curves import label_curves

    points = [_share(item) for item in split_lists([shares])]
    plan = _plan(data, splitting, settings, running, reading, [plot])
    labels = shown_labels(show_labels, plan.tested.gold, plan.taxonomy, _MOST_LABEL_CURVES)
    model = settings.model(learner, plan.data, running)
    with connected(splitting.scheduler):
        result = label_curves(model, plan, labels, points, running.n_jobs)
    if plot:
        result.chart().save(plot)
    printing.show(result.to_json(), [result.table(plan.describe())])


def _share(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise InputError(f"--shares takes a list such as 0.1,0.5,1, not {text!r}") from None


def _plan(
    data: str,
    splitting: Splitting,
    settings: Settings,
    running: Running,
    reading: Reading,
    outputs: Sequence[Path | None],
) -> "Plan":
    """Read the data, once it is clear that the outputs can be written."""
    check_outputs(outputs, [*reading.inputs(data, splitting.test), *settings.files])
    return splitting.plan(data, reading, running.seed)
