"""From a model file to a fitted estimator."""

import os
from typing import Any

from sklearn.base import is_classifier

from credenet._estimators.base import BayesianEstimator, with_fitted_model
from credenet._estimators.classifier import BayesianMLPClassifier
from credenet._estimators.regressor import BayesianMLPRegressor, BayesianRBFRegressor
from credenet._store.codec import UnknownError
from credenet._store.model_file import Contents, read_model_file

ESTIMATORS: dict[str, type[BayesianEstimator]] = {
    estimator._file_tag: estimator
    for estimator in (BayesianMLPClassifier, BayesianMLPRegressor, BayesianRBFRegressor)
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file written by ``model.save`` or ``credenet fit``, and return the fitted estimator.

    Nothing in the file is executed. One that is damaged, foreign, too large or from a newer
    version raises a ``ValueError`` that says so.
    """
    return read_model_file(path, _build)


def _build(contents: Contents) -> BayesianEstimator:
    if contents.estimator not in ESTIMATORS:
        raise UnknownError(f"the estimator {contents.estimator!r} is unknown")
    estimator = ESTIMATORS[contents.estimator]()
    if contents.model.is_classifier != is_classifier(estimator):
        raise ValueError("a mismatch in its estimator")
    for name in sorted(contents.arguments.keys() - estimator.get_params().keys()):
        raise UnknownError(f"the estimator has the unknown argument {name!r}")
    estimator.set_params(**contents.arguments)
    return with_fitted_model(estimator, contents.model)
