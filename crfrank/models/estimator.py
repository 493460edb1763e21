"""What makes a ranker a scikit-learn estimator."""

from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin


class Estimator(ClassifierMixin, BaseEstimator):
    """The last base of each public `Ranker`. It stands apart so that `predict` needs none."""

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn stratifies folds if the unfitted estimator is a classifier, and that fails on
        # lists of labels. Its scorers and calibration look at the fitted estimator.
        tags.estimator_type = "classifier" if self.__sklearn_is_fitted__() else None
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = True
        tags.classifier_tags.multi_label = True
        return tags
