"""The commands that fit many models and keep none: cv, sweep, benchmark, ablate and curve."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from crfrank.cli.help import Panel
from crfrank.cli.learner import Data, Learner, Primary, Running, Settings, split_lists
from crfrank.cli.output import PlotFile, Printing, ReportFile, check_outputs, notes
from crfrank.cli.reading import Reading
from crfrank.cli.registry import command
from crfrank.cli.scheduling import Scheduler, connected
from crfrank.errors import InputError
from crfrank.formats.endings import PREDICTIONS
from crfrank.reports.tables import Table

if TYPE_CHECKING:
    from crfrank.experiments.outcomes import Outcome
    from crfrank.experiments.plans import Plan
    from crfrank.reports.pages import Sections
    from crfrank.rows.dataset import Dataset

Goal = Annotated[Literal["dice", "equal"], Option(help="The metric to tune for.")]
ShownLabels = Annotated[
    str | None,
    Option(
        metavar="WHICH",
        help="Labels with scores of their own: all, a number of frequent ones, or a list a,b,c.",
    ),
    Panel.OUTPUT,
]
# How many frequent labels a table shows by default.
LABEL_ROWS, _LABEL_COLUMNS = 40, 6


@dataclass(frozen=True)
class Splitting:
    """The options that say what an experiment trains and tests on."""

    panel = Panel.SPLITS

    test: Annotated[
        str | None, Option(metavar="DATA", help="Test on these rows instead of on folds.")
    ] = None
    folds: Annotated[int, Option(metavar="N", min=2, help="The number of folds.")] = 10
    primary: Primary = False
    scheduler: Scheduler = None

    def plan(
        self, data: str, reading: Reading, settings: Settings, seed: int, *outputs: Path | None
    ) -> "Plan[Dataset]":
        """Read the data, once it is clear that the outputs can be written."""
        from crfrank.experiments.plans import make_plan

        check_outputs(outputs, [*reading.inputs(data, self.test), *settings.files])
        train = reading.dataset(data)
        test = None if self.test is None else reading.dataset(self.test, like=train)
        return make_plan(train, folds=self.folds, test=test, primary=self.primary, seed=seed)


@command(
    "crfrank cv tickets.csv --report cv.html", main=["labels", "folds", "test", "tune", "report"]
)
def cv(
    data: Data,
    splitting: Splitting,
    *,
    predictions: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write each row's out-of-fold prediction."),
        Panel.OUTPUT,
    ] = None,
    report: ReportFile = None,
    show_labels: ShownLabels = None,
    printing: Printing,
    learner: Learner = "crf",
    settings: Settings,
    running: Running,
    reading: Reading,
) -> None:
    """Cross-validate a learner."""
    from crfrank.experiments.outcomes import choose_labels
    from crfrank.experiments.validation import cross_validate
    from crfrank.reports import experiments as reports
    from crfrank.reports.diagnosis import risk_tables
    from crfrank.reports.out_of_fold import write_out_of_fold

    PREDICTIONS.by_ending(predictions)  # refuses a bad ending before the work
    plan = splitting.plan(data, reading, settings, running.seed, predictions, report)
    _labels(show_labels or LABEL_ROWS, plan)  # likewise a label that no row has
    model = settings.model(learner, plan.data, running)
    with connected(splitting.scheduler):
        outcome = cross_validate(model, plan, n_jobs=running.n_jobs, probabilities=bool(report))
    labels = choose_labels(
        show_labels or LABEL_ROWS, outcome.gold, outcome.taxonomy, outcome.predicted
    )
    tables = outcome_tables(outcome, plan.describe(), labels, splitting.primary)
    if predictions:
        write_out_of_fold(outcome, predictions)
    if report:
        sections, chosen = {"Scores": tables[1:]}, labels if show_labels else None
        reports.write_report(
            report, "Cross-validation", model, sections, outcome, labels=chosen, notes=notes
        )
    document = outcome.scores.to_json()
    if outcome.abstained is not None:
        document["at_risk"] = outcome.at_risk and outcome.at_risk._asdict()
    printing.show(document, [*tables, *risk_tables(outcome)])


@command(
    "crfrank sweep tickets.csv --plot sweep.svg",
    main=["labels", "folds", "plot"],
    without=["C", "bias", "risk"],
)
def sweep(
    data: Data,
    splitting: Splitting,
    *,
    metric: Goal = "dice",
    span: Annotated[
        tuple[float, float] | None,
        Option("--range", metavar="LOW HIGH", help="The values to show; all are searched."),
        Panel.OUTPUT,
    ] = None,
    steps: Annotated[
        int,
        Option(metavar="N", min=2, max=1_000_000, help="How many values to show."),
        Panel.OUTPUT,
    ] = 13,
    plot: PlotFile = None,
    report: ReportFile = None,
    printing: Printing,
    settings: Settings,
    running: Running,
    reading: Reading,
) -> None:
    """Score every bias towards sets with several labels, and choose one."""
    from crfrank.experiments.sweep import sweep
    from crfrank.reports import experiments as reports

    if span and not -1e30 < span[0] < span[1] < 1e30:
        raise InputError("--range takes two finite numbers, the lower one first")
    plan = splitting.plan(data, reading, settings, running.seed, plot, report)
    model = settings.model("crf", plan.data, running)
    with connected(splitting.scheduler):
        result = sweep(
            model, plan, metric=metric, n_jobs=running.n_jobs, probabilities=bool(report)
        )
    biases = reports.shown_biases(result.bias, steps, span)
    curve, choice = reports.sweep_table(result, biases), reports.chosen_bias_table(result)
    chart = reports.sweep_chart(result, span)
    if plot:
        chart.save(plot)
    if report:
        sections: Sections = {"Bias": [choice, chart, curve]}
        reports.write_report(
            report, "Bias sweep", model, sections, result.unbiased, "no bias", notes=notes
        )
    printing.show(result.to_json(biases), [curve, choice])


@command(
    "crfrank benchmark tickets.csv --folds 3",
    main=["labels", "folds", "test", "report"],
    without=["decode", "risk"],
)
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
    from crfrank.experiments.benchmark import benchmark
    from crfrank.reports import experiments as reports

    plan = splitting.plan(data, reading, settings, running.seed, plot, report)
    labels = _labels(show_labels or _LABEL_COLUMNS, plan)
    parameters = settings.parameters(plan.data)
    with connected(splitting.scheduler):
        result = benchmark(
            plan, metric=metric, n_jobs=running.n_jobs, probabilities=bool(report), **parameters
        )
    tables = reports.comparison_tables(result, labels, timed=True)
    chart = reports.comparison_chart(result)
    if plot:
        chart.save(plot)
    if report:
        sections: Sections = {"Systems": [*tables, chart]}
        reports.write_report(
            report, "Benchmark", result.model, sections, result.outcomes["CRF"], "CRF", notes=notes
        )
    printing.show({"systems": result.to_json()}, tables)


@command(
    "crfrank ablate senses.jsonl --base order,tense --vary 'neg*,neighbours'",
    main=["folds", "plot"],
)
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
    from crfrank.experiments.ablation import ablate
    from crfrank.reports import experiments as reports

    plan = splitting.plan(data, reading, settings, running.seed, plot, report)
    labels = _labels(show_labels or _LABEL_COLUMNS, plan)
    model = settings.model(learner, plan.data, running)
    with connected(splitting.scheduler):
        result = ablate(
            model,
            plan,
            base=split_lists(base),
            vary=split_lists(vary),
            n_jobs=running.n_jobs,
            probabilities=bool(report),
        )
    tables, chart = reports.comparison_tables(result, labels), reports.comparison_chart(result)
    if plot:
        chart.save(plot)
    if report:
        sections: Sections = {"Feature groups": [*tables, chart]}
        reports.write_report(
            report, "Ablation", model, sections, result.outcomes["all"], "all groups", notes=notes
        )
    printing.show({"settings": result.to_json()}, tables)


@command("crfrank curve tickets.csv --plot curve.svg", main=["labels", "folds", "plot"])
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
    from crfrank.experiments.curves import learning_curve
    from crfrank.reports import experiments as reports

    points = [_share(item) for item in split_lists([shares])]
    plan = splitting.plan(data, reading, settings, running.seed, plot)
    model = settings.model(learner, plan.data, running)
    with connected(splitting.scheduler):
        result = learning_curve(
            model, plan, shares=points, show_labels=show_labels, n_jobs=running.n_jobs
        )
    if plot:
        reports.curve_chart(result).save(plot)
    printing.show(result.to_json(), [reports.curve_table(result)])


def _share(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise InputError(f"--shares takes a list such as 0.1,0.5,1, not {text!r}") from None


def _labels(which: str | int, plan: "Plan[Dataset]") -> list[str]:
    """Chosen before the fits, so that a misspelt name costs no time."""
    from crfrank.experiments.outcomes import choose_labels

    return choose_labels(which, plan.tested.gold, plan.data.infer_taxonomy())


def outcome_tables(
    outcome: "Outcome", title: str, labels: Sequence[str], primary: bool
) -> list[Table]:
    from crfrank.reports.scores import score_tables

    if primary:
        title += "; first labels only, so equal is accuracy"
    return score_tables(outcome.scores, title.capitalize(), labels, "--show-labels chooses")
