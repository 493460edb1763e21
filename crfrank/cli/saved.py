"""The MODEL argument of the commands that work on instance files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from crfrank.errors import InputError

if TYPE_CHECKING:
    from crfrank.models.base import Ranker

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `crfrank train` wrote.")]


def load_ranker(path: Path) -> "Ranker":
    from crfrank.loading import load
    from crfrank.models.base import Ranker

    model = load(path)
    if not isinstance(model, Ranker):
        raise InputError("this model is for the commands under `crfrank connectives`", path)
    return model
