"""The command that fits a model and saves it."""

from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from crfrank.cli.learner import Data, Learner, Primary, Running, Settings
from crfrank.cli.output import check_outputs, tell
from crfrank.cli.reading import Reading

if TYPE_CHECKING:
    from crfrank.formats.dataset import Dataset


def train(
    data: Data,
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    *,
    learner: Learner = "crf",
    primary: Primary = False,
    settings: Settings,
    running: Running,
    reading: Reading,
) -> None:
    """Train a model on labelled rows, and save it."""
    check_outputs([output], [*reading.inputs(data), *settings.files])
    dataset = reading.dataset(data)
    if primary:
        from crfrank.experiments.plans import primary_only

        dataset = primary_only(dataset)
    model = settings.model(learner, dataset, running)
    start = perf_counter()
    model.fit(dataset.instances, dataset.gold, groups=dataset.groups)
    seconds = perf_counter() - start
    model.metadata_ |= {"reading": dict(dataset.reading), "primary": primary}
    model.save(output)
    tell(f"{_summary(model, dataset)} in {seconds:.1f} s{_choices(model)}; saved {output}")


def _summary(model: Any, dataset: "Dataset") -> str:
    sets = {frozenset(labels) for labels in set(dataset.gold)}
    return (
        f"trained on {len(dataset):,} rows with {len(model.label_names_):,} labels "
        f"in {len(sets):,} sets"
    )


def _choices(model: Any) -> str:
    """What tuning settled on."""
    names = ("l2", "C", "bias", "decode") if getattr(model, "tune", None) else ()
    values = {name: getattr(model, f"{name}_") for name in names if hasattr(model, f"{name}_")}
    shown = [f"{n} {v:.3g}" if isinstance(v, float) else f"{n} {v}" for n, v in values.items()]
    return f", choosing {', '.join(shown)}" if shown else ""
