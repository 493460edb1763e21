"""The command that fits a model and saves it."""

from functools import partial
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Argument, Option

from crfrank.cli.learner import Learner, LearnerName, Primary, Running, Settings
from crfrank.cli.output import check_outputs, tell
from crfrank.cli.reading import Reading, tell_roles
from crfrank.cli.scheduling import Scheduler
from crfrank.errors import InputError

if TYPE_CHECKING:
    from crfrank.formats.dataset import Dataset


def train(
    data: Annotated[
        list[str],
        Argument(
            metavar="DATA",
            help="A file, or a corpus such as enron:train. With --scheduler, any number of them.",
        ),
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    *,
    learner: Learner = "crf",
    primary: Primary = False,
    scheduler: Scheduler = None,
    settings: Settings,
    running: Running,
    reading: Reading,
) -> None:
    """Train a model on labelled rows, and save it."""
    check_outputs([output], [*reading.inputs(*data), *settings.files])
    fit = partial(_fit_on_cluster, scheduler) if scheduler else _fit_here
    model, dataset, rows, seconds = fit(data, learner, primary, settings, running, reading)
    model.metadata_ |= {"reading": dict(dataset.reading), "primary": primary}
    model.save(output)
    sets = {frozenset(labels) for labels in set(dataset.gold)}
    tell(
        f"trained on {rows:,} rows with {len(model.label_names_):,} labels in {len(sets):,} sets "
        f"in {seconds:.1f} s{_choices(model)}; saved {output}"
    )


class _Trained(NamedTuple):
    model: Any
    dataset: "Dataset"  # from shards, a row for each label set
    rows: int
    seconds: float


def _fit_here(
    data: list[str],
    learner: LearnerName,
    primary: bool,
    settings: Settings,
    running: Running,
    reading: Reading,
) -> _Trained:
    if len(data) > 1:
        raise InputError("several files are trained on as shards: add --scheduler local")
    dataset = _relabelled(reading.dataset(data[0]), primary)
    model, start = settings.model(learner, dataset, running), perf_counter()
    model.fit(dataset.instances, dataset.gold, groups=dataset.groups)
    return _Trained(model, dataset, len(dataset), perf_counter() - start)


def _fit_on_cluster(
    scheduler: str,
    data: list[str],
    learner: LearnerName,
    primary: bool,
    settings: Settings,
    running: Running,
    reading: Reading,
) -> _Trained:
    from crfrank.cluster.connection import connect
    from crfrank.cluster.shards import read_shards
    from crfrank.cluster.training import fit_on_shards

    if learner != "crf":
        raise InputError(f"only the CRF trains on shards: --learner {learner} takes no --scheduler")
    with connect(scheduler) as cluster:
        shards = read_shards(cluster, data, reading.options())
        tell_roles(shards.outline)
        outline, start = _relabelled(shards.outline, primary), perf_counter()
        model = fit_on_shards(settings.model(learner, outline, running), shards, outline.gold)
        return _Trained(model, outline, int(shards.counts.sum()), perf_counter() - start)


def _relabelled(dataset: "Dataset", primary: bool) -> "Dataset":
    if not primary:
        return dataset
    from crfrank.experiments.plans import primary_only

    return primary_only(dataset)


def _choices(model: Any) -> str:
    """What tuning settled on."""
    names = ("l2", "C", "bias", "decode") if getattr(model, "tune", None) else ()
    values = {name: getattr(model, f"{name}_") for name in names if hasattr(model, f"{name}_")}
    shown = [f"{n} {v:.3g}" if isinstance(v, float) else f"{n} {v}" for n, v in values.items()]
    return f", choosing {', '.join(shown)}" if shown else ""
