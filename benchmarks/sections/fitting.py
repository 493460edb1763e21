"""The time of one fit at default settings, with its accuracy."""

from collections.abc import Iterator, Sequence

from benchmarks import contenders
from benchmarks.contenders import CRF, LIBMULTILABEL, NAPKINXC, Contender
from benchmarks.measure import Ratio, Seconds, mean_ratio
from benchmarks.problems import LARGE, MATRICES, load
from benchmarks.sections import Settings
from benchmarks.trials import Trial, trial
from crfrank.reports.tables import Table

ACCURACY = "Dice / equal"
_PATIENCE = 4
OTHER_MODELS = {
    contenders.LABEL_TREE: ("bibtex", "goemotions"),
    contenders.HICLASS: ("imclef07a",),
    contenders.POWERSET: ("emotions", "medical", "enron", "yeast"),
}


def fit(settings: Settings) -> Iterator[Table]:
    yield _against_one_vs_all(settings.among(MATRICES), (LIBMULTILABEL, NAPKINXC))


def large(settings: Settings) -> Iterator[Table]:
    yield _against_one_vs_all(settings.among(LARGE), (LIBMULTILABEL, NAPKINXC), settings.cap)


def _against_one_vs_all(
    names: Sequence[str], peers: Sequence[Contender], least_cap: float | None = None
) -> Table:
    """With `least_cap`, a peer is stopped once it is past that and well behind crfrank."""
    rows, ratios, stopped = [], [], False
    for name in names:
        problem, own = load(name), trial(CRF, name)
        size = f"{len(problem.labels):,} × {problem.x.shape[1]:,}, {problem.indicator.shape[1]}"
        row, times = [name, size, own.fit, own.accuracy], []
        for peer in peers:
            cap = least_cap and Seconds(max(least_cap, _PATIENCE * own.fit))
            result = trial(peer, name, cap) if cap else trial(peer, name)
            times.append(result.fit if result else cap)
            row += [times[-1], result.accuracy if result else "stopped"]
            stopped |= not result
        ratios.append(Ratio(min(times) / own.fit))
        rows.append([*row, ratios[-1]])
    headers = [text for each in (CRF, *peers) for text in (f"{each.name}, s", ACCURACY)]
    return Table(
        "Fit, against one-vs-all SVMs",
        ["Set", "Rows × features, labels", *headers, "Speed-up on the fastest"],
        rows,
        f"Geometric mean {mean_ratio(ratios):}, worst set {min(ratios):}."
        + " Where a peer was stopped, the speed-up is a lower bound." * stopped,
    )


def others(settings: Settings) -> Iterator[Table]:
    rows = [
        [peer.name, name, *_side_by_side(trial(CRF, name), trial(peer, name))]
        for peer, names in OTHER_MODELS.items()
        for name in names
        if name in settings.among(names)
    ]
    headers = ["Peer", "Set", "crfrank, s", ACCURACY, "Peer, s", ACCURACY, "Speed-up"]
    yield Table("Fit, against other kinds of model", headers, rows)


def _side_by_side(own: Trial, peer: Trial) -> list[object]:
    return [own.fit, own.accuracy, peer.fit, peer.accuracy, Ratio(peer.fit / own.fit)]
