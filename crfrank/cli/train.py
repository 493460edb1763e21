"""The command that fits a model and saves it."""

from pathlib import Path
from time import perf_counter
from typing import Annotated, Any

from typer import Argument, Option

from crfrank.cli.help import Panel
from crfrank.cli.learner import Learner, Primary, Running, Settings, load_ranker
from crfrank.cli.output import check_model_output, check_outputs, tell
from crfrank.cli.reading import Reading, tell_roles
from crfrank.cli.registry import command
from crfrank.cli.scheduling import Scheduler, connected
from crfrank.errors import InputError


@command(
    "crfrank train tickets.csv -o tickets.model",
    "crfrank train --taxonomy labels.csv -o first.model",
    "crfrank train tickets.csv --labels tags --text message --tune dice -o tickets.model",
    main=["labels", "text", "ignore", "taxonomy", "tune", "encoder"],
)
def train(
    data: Annotated[
        list[str] | None,
        Argument(
            metavar="DATA...",
            help="Files, or corpora such as enron:train. With --taxonomy, there may be none.",
        ),
    ] = None,
    *,
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    earlier: Annotated[
        Path | None,
        Option(
            "--from",
            metavar="MODEL",
            help="Start from this CRF's weights, settings and columns. Give the old rows too.",
        ),
        Panel.LEARNING,
    ] = None,
    learner: Learner = "crf",
    primary: Primary = False,
    scheduler: Scheduler = None,
    settings: Settings,
    running: Running,
    reading: Reading,
) -> None:
    """Train a model on labelled rows, and save it."""
    data = data or []
    if not data and (not reading.taxonomy or earlier or scheduler or learner != "crf"):
        raise InputError(
            "give DATA, or --taxonomy alone for a CRF that only reads the labels' names"
        )
    check_outputs([output], [*reading.inputs(*data), reading.taxonomy, *settings.files, earlier])
    check_model_output(output)
    base: Any = earlier and load_ranker(earlier, as_estimator=True)
    if base and (scheduler or learner != "crf" or base.kind != "crf"):
        raise InputError("--from updates a CRF, on one machine", earlier)
    if scheduler and learner != "crf":
        raise InputError(f"only the CRF trains on shards: --learner {learner} takes no --scheduler")
    with connected(scheduler) as cluster:
        if cluster:
            from crfrank.cluster.shards import read_shards
            from crfrank.cluster.training import fit_on_shards

            shards = read_shards(cluster, data, **reading.keywords)
            dataset = shards.outline
            tell_roles(dataset)
        else:
            dataset = reading.dataset(data, updating=base)
        dataset = dataset.primary_only() if primary else dataset
        if base:
            model = settings.applied(base.set_params(warm_start=True), learner, dataset, running)
        else:
            model = settings.model(learner, dataset, running)
        start = perf_counter()
        model = fit_on_shards(model, shards, dataset) if cluster else model.fit(dataset)
        seconds = perf_counter() - start
    model.save(output)
    kept = [row for row, name in enumerate(dataset.ids) if name not in model.left_out_]
    rows = int(shards.counts[kept].sum()) if scheduler else len(kept)
    if rule := model.risk_rule_:
        rows -= rule.held_out
    sets = {frozenset(dataset.gold[row]) for row in kept}
    labels = f"{len(model.label_names_):,} labels"
    material = f"{rows:,} rows with {labels} in {len(sets):,} sets" if rows else f"{labels} alone"
    tell(f"trained on {material} in {seconds:.1f} s{_tuning_summary(model)}; saved {output}")
    if rule and rule.min_probability is not None:
        tell(rule.describe())


def _tuning_summary(model: Any) -> str:
    from crfrank.reports.inspection import tunable_settings

    values = tunable_settings(model) if getattr(model, "tune", None) else {}
    shown = [f"{n} {v:.3g}" if isinstance(v, float) else f"{n} {v}" for n, v in values.items()]
    return f", choosing {', '.join(shown)}" if shown else ""
