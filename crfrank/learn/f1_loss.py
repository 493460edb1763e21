"""The labelling that violates its margin most under the F1 loss (Joachims 2005)."""

import numpy as np

from crfrank.runtime.compiling import kernel


class F1Loss:
    """One binary problem on weighted rows, with both positive and negative ones.

    A labelling loses `100 * (1 - F1)`. Its margin is `unit * Σ weight * ±score` over the rows that
    it gets wrong, with + for positive rows. A row is right or wrong with all its weight.
    """

    def __init__(self, positive: np.ndarray, weights: np.ndarray, unit: float) -> None:
        self.positive, self.weights, self.unit = positive, weights, unit

    def most_violated(self, scores: np.ndarray, out: np.ndarray) -> tuple[float, float]:
        """Its loss, and its loss less its margin. Writes each score's factor in that margin."""
        return _most_violated(scores, scores.argsort(), self.positive, self.weights, self.unit, out)


@kernel
def _most_violated(
    scores: np.ndarray,
    rising: np.ndarray,
    positive: np.ndarray,
    weights: np.ndarray,
    unit: float,
    out: np.ndarray,
) -> tuple[float, float]:
    """The wrong rows are the lowest positives and the highest negatives.

    The gain is concave in the number of false positives, and their best number grows with the
    hits. So one walk down both lists finds that number for each number of hits.
    """
    positives, negatives = np.empty_like(rising), np.empty_like(rising)
    n_positives = n_negatives = 0
    total = margin = 0.0
    for place in range(len(rising) - 1, -1, -1):
        row = rising[place]
        out[row] = 0
        if positive[row]:
            positives[n_positives] = row
            n_positives += 1
            total += weights[row]
            margin += unit * weights[row] * scores[row]
        else:
            negatives[n_negatives] = row
            n_negatives += 1
    hits = false_positives = 0.0
    n_false_positives = 0
    best = -np.inf, 0.0, 0, 0
    for n_hits in range(n_positives + 1):
        if n_hits:
            row = positives[n_hits - 1]
            hits += weights[row]
            margin -= unit * weights[row] * scores[row]
        while n_false_positives < n_negatives:
            row, size = negatives[n_false_positives], total + hits + false_positives
            if 200 * hits / (size * (size + weights[row])) + unit * scores[row] <= 0:
                break
            false_positives += weights[row]
            margin -= unit * weights[row] * scores[row]
            n_false_positives += 1
        loss = 100 - 200 * hits / (total + hits + false_positives)
        if loss - margin > best[0]:
            best = loss - margin, loss, n_hits, n_false_positives
    for row in positives[best[2] : n_positives]:
        out[row] = unit * weights[row]
    for row in negatives[: best[3]]:
        out[row] = -unit * weights[row]
    return best[1], best[0]
