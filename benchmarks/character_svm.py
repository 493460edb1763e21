"""The peer that does best on few rows: an SVM on words and characters, with a chosen threshold."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import Normalizer

from benchmarks.contenders import Contender, Fit, Predict, train_liblinear
from benchmarks.problems import Problem
from benchmarks.tuned_svm import RULES, decide, summed_dice_and_equal

_HELD_OUT_SHARE = 0.25


def _prepare(problem: Problem) -> Fit:
    indicator = problem.indicator
    # Chinese has no spaces, and a character is about a word.
    is_chinese = (
        np.mean(["\u4e00" <= letter <= "\u9fff" for letter in "".join(problem.x[:99])]) > 0.5
    )
    lengths = (1, 3) if is_chinese else (2, 5)

    def fit() -> Predict:
        words = [] if is_chinese else [TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)]
        characters = TfidfVectorizer(analyzer="char_wb", ngram_range=lengths, sublinear_tf=True)
        features = make_pipeline(make_union(*words, characters), Normalizer())
        x = features.fit_transform(problem.x)
        order = np.random.default_rng(0).permutation(x.shape[0])
        held_out, train = np.split(order, [int(_HELD_OUT_SHARE * len(order))])
        held_out_scores = train_liblinear(x[train], indicator[train])(x[held_out])
        dice, _ = summed_dice_and_equal(held_out_scores, indicator[held_out])
        rule, scores = RULES[dice.argmax()], train_liblinear(x, indicator)
        return lambda texts: decide(scores(features.transform(texts)), *rule)

    return fit


CHARACTER_SVM = Contender("SVM on words and characters", _prepare)
