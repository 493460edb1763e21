"""A command's estimator: from a model file, or from options that override its defaults."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

import crfrank
from crfrank.cli.help import Panel
from crfrank.errors import InputError

if TYPE_CHECKING:
    from crfrank.models.base import Ranker
    from crfrank.rows.dataset import Dataset

Data = Annotated[str, Argument(metavar="DATA", help="A file, or a corpus such as enron:train.")]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `crfrank train` wrote.")]
Primary = Annotated[
    bool,
    Option("--primary", help="Train and score on each row's first label alone."),
    Panel.LEARNING,
]
EncoderName = Annotated[
    str | None,
    Option(metavar="NAME_OR_FOLDER", help="Add vectors from this Hugging Face encoder."),
    Panel.FEATURES,
]
FineTune = Annotated[
    bool | None,
    Option("--fine-tune", help="Train the encoder's top layers as well (crf)."),
    Panel.FEATURES,
]
EncoderCopy = Annotated[
    str | None,
    Option(metavar="NAME_OR_FOLDER", help="Load the model's encoder from here."),
    Panel.RUNNING,
]
LearnerName = Literal["crf", "greedy", "ova"]
Learner = Annotated[
    LearnerName,
    Option(help="The CRF, Versley's greedy SVMs, or one-vs-all logistic regression."),
    Panel.LEARNING,
]

_CLASSES = {"crf": "CRFRanker", "greedy": "GreedyRanker", "ova": "OneVsAll"}
_NAMED_COMBINATIONS = ("auto", "seen", "open")


def _number(summary: str, *names: str) -> Any:
    return Option(*names, metavar="NUMBER", help=summary)


Bias = Annotated[float | None, _number("Bonus for sets with several labels (crf)."), Panel.DECODING]
Decode = Annotated[
    Literal["auto", "map", "dice", "mixed"] | None,
    Option(
        help="map predicts the most probable set, dice the set with the highest expected Dice, "
        "and mixed the former only where it is likely (crf).  [default: auto, or the model's]"
    ),
    Panel.DECODING,
]


@dataclass(frozen=True)
class Running:
    panel = Panel.RUNNING

    seed: Annotated[
        int, Option(metavar="N", min=0, max=2**32 - 1, help="The seed of every random choice.")
    ] = 0
    jobs: Annotated[
        int | None, Option("--jobs", "--n-jobs", metavar="N", help="Cores to use.  [default: all]")
    ] = None

    @property
    def n_jobs(self) -> int:
        return self.jobs or -1


@dataclass(frozen=True)
class Settings:
    panel = Panel.LEARNING

    tune: Annotated[
        Literal["dice", "equal", "micro_f1", "macro_f1", "none"] | None,
        Option(help="Tune penalties and decoding for this metric, on the training data."),
    ] = None
    precision: Annotated[
        float | None,
        _number("Give each label only where it is right this often, as in 0.9 (crf, ova)."),
        Panel.DECODING,
    ] = None
    risk: Annotated[
        float | None,
        _number(
            "Answer only so that at most this share of the sets is wrong, as in 0.05 (crf, ova)."
        ),
        Panel.DECODING,
    ] = None
    l2: Annotated[
        float | None, _number("Penalty on squared weights (crf, ova).  [default: chosen for texts]")
    ] = None
    l1: Annotated[
        float | None, _number("Penalty on absolute weights, which makes many zero (crf).")
    ] = None
    C: Annotated[float | None, _number("Cost of errors (greedy).", "--C", "-C")] = None
    bias: Bias = None
    decode: Decode = None
    combinations: Annotated[
        str | None,
        Option(
            metavar="WHICH",
            help="Allowable sets of coarse classes: auto, seen, open, a largest size, "
            "or a file that lists them (crf).",
        ),
        Panel.LABEL_SETS,
    ] = None
    never: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="No set has both these coarse classes (crf)."),
        Panel.LABEL_SETS,
    ] = None
    requires: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="A set with the class A also has B (crf)."),
        Panel.LABEL_SETS,
    ] = None
    rules: Annotated[
        Path | None,
        Option(metavar="FILE", help="Lines of `A never B` and `A requires B` (crf)."),
        Panel.LABEL_SETS,
    ] = None
    inner_labels: Annotated[
        Literal["own", "below"] | None,
        Option(help="A label on an inner node is its own class, or some label below it (crf)."),
        Panel.LABEL_SETS,
    ] = None
    degree: Annotated[
        int | None,
        Option(metavar="N", min=1, max=2, help="2 adds all pairs of features."),
        Panel.FEATURES,
    ] = None
    kernel: Annotated[
        Literal["auto", "linear", "rbf"] | None,
        Option(
            help="rbf adds nonlinear features of numbers and of an encoder's vectors; with auto, "
            "--tune tries that (crf).  [default: auto]"
        ),
        Panel.FEATURES,
    ] = None
    scale: Annotated[
        bool | None,
        Option("--scale/--no-scale", help="Make the features' units irrelevant.  [default: scale]"),
        Panel.FEATURES,
    ] = None
    encoder: EncoderName = None
    fine_tune: FineTune = None
    adaptive: Annotated[
        bool | None,
        Option(
            "--adaptive/--no-adaptive",
            help="Penalise a weight less if its feature is associated with its label (crf).  "
            "[default: as --scale; chosen for texts]",
        ),
    ] = None
    select: Annotated[
        list[str] | None,
        Option(metavar="GROUP=N", help="Keep a feature group's N features of highest entropy."),
        Panel.FEATURES,
    ] = None
    select_min_count: Annotated[
        int | None,
        Option(metavar="N", min=0, help="--select keeps only features that N rows have."),
        Panel.FEATURES,
    ] = None
    max_iter: Annotated[
        int | None, Option(metavar="N", min=1, help="The most steps that a fit takes.")
    ] = None
    tol: Annotated[float | None, _number("How close to the optimum a fit stops.")] = None

    @property
    def files(self) -> list[Path]:
        """What these options read."""
        return [file for file in (self._combinations_file, self.rules) if file]

    @property
    def _combinations_file(self) -> Path | None:
        value = self.combinations
        is_file = value and value not in _NAMED_COMBINATIONS and not value.isdecimal()
        return Path(str(value)) if is_file else None

    def model(self, learner: LearnerName, data: "Dataset", running: Running) -> Any:
        """An unfitted estimator."""
        return self.applied(getattr(crfrank, _CLASSES[learner])(), learner, data, running)

    def applied(self, model: Any, learner: LearnerName, data: "Dataset", running: Running) -> Any:
        """The estimator, with the options that were given."""
        accepted = model.get_params()
        given = self.parameters(data)
        if foreign := [name for name in given if name not in accepted]:
            option = "--" + foreign[0].replace("_", "-")
            raise InputError(f"{option} does not apply to --learner {learner}")
        given |= {"n_jobs": running.n_jobs, "random_state": running.seed}
        return model.set_params(**{name: given[name] for name in given.keys() & accepted})

    def parameters(self, data: "Dataset") -> dict[str, Any]:
        given = {name: value for name, value in asdict(self).items() if value not in (None, [])}
        if self.tune == "none":
            given["tune"] = None
        if self.select:
            given["select"] = _selection(self.select, data)
        if given.pop("rules", None) or self.never or self.requires:
            given |= self._rules(data)
        if self._combinations_file:
            given["combinations"] = _listed_combinations(self._combinations_file, data)
        elif self.combinations and self.combinations.isdecimal():
            given["combinations"] = int(self.combinations)
        return given

    def _rules(self, data: "Dataset") -> dict[str, Any]:
        from crfrank.formats.rules import read_pair, read_rules

        classes = data.coarse_classes()
        rules = read_rules(self.rules, classes) if self.rules else {}
        for name, pairs in (("never", self.never), ("requires", self.requires)):
            rules[name] = rules.get(name, []) + [read_pair(pair, classes) for pair in pairs or ()]
        return {name: pairs for name, pairs in rules.items() if pairs}


def _selection(limits: list[str], data: "Dataset") -> dict[str, int]:
    from crfrank.experiments.ablation import choose_groups

    selection: dict[str, int] = {}
    for limit in split_lists(limits):
        pattern, _, count = limit.rpartition("=")
        if not pattern or not count.strip().isdecimal():
            raise InputError(f"--select takes GROUP=N, such as pairs=500, not {limit!r}")
        selection |= dict.fromkeys(choose_groups([pattern.strip()], data), int(count))
    return selection


def _listed_combinations(path: Path, data: "Dataset") -> list[list[str]]:
    from crfrank.formats.combinations import read_combinations

    if not path.exists():
        raise InputError(
            f"--combinations takes auto, seen, open, a size or a file, and {str(path)!r} is none"
        )
    return read_combinations(path, data.coarse_classes())


def split_lists(values: list[str] | None) -> list[str]:
    """The items of an option that may be repeated, and may list several with commas."""
    return [item.strip() for value in values or () for item in value.split(",") if item.strip()]


def load_ranker(path: Path, encoder: str | None = None, *, as_estimator: bool = False) -> "Ranker":
    """`as_estimator` takes a second longer, and gives a model that has `fit` and `get_params`."""
    from crfrank.loading import load, load_for_prediction
    from crfrank.models.base import Ranker

    model = (load if as_estimator else load_for_prediction)(path, encoder=encoder)
    if not isinstance(model, Ranker):
        raise InputError("this model is for the commands under `crfrank connectives`", path)
    return model
