"""The options that say what an experiment trains and tests on."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from crfrank.cli.learner import Primary
from crfrank.cli.reading import Reading
from crfrank.cli.scheduling import Scheduler

if TYPE_CHECKING:
    from crfrank.experiments.plans import Plan


@dataclass(frozen=True)
class Splitting:
    test: Annotated[
        str | None, Option(metavar="DATA", help="Test on these rows instead of on folds.")
    ] = None
    folds: Annotated[int, Option(metavar="N", min=2, help="The number of folds.")] = 10
    primary: Primary = False
    scheduler: Scheduler = None

    def plan(self, data: str, reading: Reading, seed: int) -> "Plan":
        from crfrank.experiments.plans import Plan, primary_only
        from crfrank.experiments.transfer import check_test_set

        train = reading.dataset(data)
        taxonomy = train.infer_taxonomy()
        train = primary_only(train, taxonomy) if self.primary else train
        if self.test is None:
            return Plan.folds(train, self.folds, seed)
        test = reading.dataset(self.test, like=train.reading)
        plan = Plan.holdout(train, primary_only(test, taxonomy) if self.primary else test, seed)
        check_test_set(plan)
        return plan
