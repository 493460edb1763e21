"""The time of one fit at default settings, with its accuracy."""

from collections.abc import Iterator, Sequence

from benchmarks import contenders
from benchmarks.contenders import CRF, GREEDY, LIBMULTILABEL, NAPKINXC, SCIKIT_LEARN, Contender
from benchmarks.crfsuite import ITERATIONS, fit_whole_sets
from benchmarks.generated import SETS
from benchmarks.measure import Ratio, mean_ratio
from benchmarks.problems import FURTHER, STANDARD, load
from benchmarks.sections import Settings
from benchmarks.trials import Trial, trial
from crfrank.experiments.tables import Table

ACCURACY = "Dice / equal"
ONE_VS_ALL = (LIBMULTILABEL, SCIKIT_LEARN, NAPKINXC)
OTHER_MODELS = {
    contenders.LABEL_TREE: ("bibtex", "goemotions", "delicious"),
    contenders.HICLASS: ("imclef07a",),
    contenders.POWERSET: ("emotions", "medical", "enron", "yeast"),
}


def fit(settings: Settings) -> Iterator[Table]:
    yield _against_one_vs_all(settings, STANDARD, ONE_VS_ALL)


def further(settings: Settings) -> Iterator[Table]:
    yield _against_one_vs_all(settings, FURTHER, (LIBMULTILABEL, SCIKIT_LEARN))


def _against_one_vs_all(
    settings: Settings, usual: Sequence[str], peers: Sequence[Contender]
) -> Table:
    peers = () if settings.ours_only else peers
    rows, ratios = [], []
    for name in settings.among(usual):
        problem, own = load(name), trial(CRF, name)
        size = f"{len(problem.labels):,} × {problem.x.shape[1]:,}, {problem.indicator.shape[1]}"
        row, fastest = [name, size, own.fit, own.accuracy], None
        for peer in peers:
            # On the large sets, a peer that is already slower than another is not waited for.
            large = name in SETS or name == "delicious"
            result = trial(peer, name, fastest + 1) if fastest and large else trial(peer, name)
            row += [result.fit, result.accuracy] if result else [None, "slower; stopped"]
            fastest = min(filter(None, [fastest, result and result.fit]))
        if peers:
            ratios.append(Ratio(fastest / own.fit))
        rows.append(row + ratios[-1:])
    headers = ["Set", "Rows × features, labels"]
    for contender in (CRF, *peers):
        headers += [f"{contender.name}, s", ACCURACY]
    if not peers:
        return Table("Fit", headers, rows)
    return Table(
        "Fit, against one-vs-all SVMs",
        [*headers, "Speed-up on the fastest"],
        rows,
        f"Geometric mean {mean_ratio(ratios):}, worst set {min(ratios):}. "
        "Target: 2x, and no set slower.",
    )


def crfsuite(settings: Settings) -> Iterator[Table]:
    rows, measured, projected = [], [], []
    for name in settings.among(STANDARD):
        own, peer = trial(CRF, name), fit_whole_sets(load(name), settings.cap)
        measured.append(Ratio(peer.seconds / own.fit))
        projected.append(Ratio(peer.projected / own.fit))
        theirs = [peer.seconds, peer.iterations, peer.accuracy or "stopped"]
        rows.append([name, own.fit, own.accuracy, *theirs, measured[-1], projected[-1]])
    peer_headers = ["CRFsuite, s", "Iterations", ACCURACY]
    yield Table(
        "Fit, against sklearn-crfsuite on whole sets",
        ["Set", "crfrank, s", ACCURACY, *peer_headers, "Speed-up, at least", "Projected"],
        rows,
        f"Geometric mean: at least {mean_ratio(measured):} with the peer stopped at "
        f"{settings.cap:g} s; {mean_ratio(projected):} if the stopped fits went on to "
        f"{ITERATIONS} iterations at the same pace. Target: 50x.",
    )


def greedy(settings: Settings) -> Iterator[Table]:
    rows = [
        [name, *_side_by_side(trial(GREEDY, name), trial(SCIKIT_LEARN, name))]
        for name in settings.among(STANDARD)
    ]
    yield Table(
        "GreedyRanker, against scikit-learn's one-vs-rest LinearSVC",
        ["Set", "Greedy, s", ACCURACY, "scikit-learn, s", ACCURACY, "Speed-up"],
        rows,
        f"Geometric mean {mean_ratio(row[-1] for row in rows):}. Target: 0.33x or more.",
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


def _side_by_side(own: Trial, peer: Trial) -> list:
    return [own.fit, own.accuracy, peer.fit, peer.accuracy, Ratio(peer.fit / own.fit)]
