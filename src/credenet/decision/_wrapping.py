"""What the scikit-learn wrappers share. The rows go to the wrapped models untouched."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from credenet._arrays import FloatArray
from credenet._errors import CredenetError
from credenet.decision._labels import distinct_labels, find_label, plain_labels


class Wrapper(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A classifier made of others, which are the constructor arguments named in ``_parts``."""

    _parts: tuple[str, ...]

    def get_metadata_routing(self) -> MetadataRouter:
        """Route the metadata of ``fit`` to the parts that request it."""
        parts = {name: getattr(self, name) for name in self._parts}
        mapping = MethodMapping().add(caller="fit", callee="fit")
        return (
            MetadataRouter(owner=self).add_self_request(self).add(method_mapping=mapping, **parts)
        )

    def _fit_parts(self, X: Any, y: Any, fit_params: dict[str, Any]) -> None:
        params = dict.fromkeys(self._parts, fit_params)
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **fit_params)
            params = {name: routed[name].fit for name in self._parts}
        for name in self._parts:
            if not hasattr(getattr(self, name), "predict_proba"):
                raise CredenetError(
                    f"{name} has no predict_proba. Wrap it in CalibratedClassifierCV."
                )
            setattr(self, f"{name}_", clone(getattr(self, name)).fit(X, y, **params[name]))
        self._label_shares = {
            name: _label_shares(self._fitted(name), y, params[name].get("sample_weight"))
            for name in self._parts
        }

    def _fitted(self, name: str) -> Any:
        model = getattr(self, f"{name}_", None)
        if model is not None:
            return model
        if isinstance(getattr(self, name), FrozenEstimator):
            return getattr(self, name)
        raise NotFittedError(
            f"This {type(self).__name__} is not fitted yet. Call fit, or wrap a model that is "
            "already fitted in sklearn.frozen.FrozenEstimator."
        )

    def _priors_of(self, name: str) -> Any:
        """The priors that a part's probabilities assume."""
        model = _innermost(self._fitted(name))
        if isinstance(model, Wrapper):
            return model._output_priors()
        for attribute in ("class_prior_", "priors_"):
            if hasattr(model, attribute):
                return getattr(model, attribute)
        shares = getattr(self, "_label_shares", {}).get(name)
        if shares is None:
            raise CredenetError(
                "The training priors are unknown, as the model has no class_prior_. Pass "
                "train_priors to DecisionClassifier, or call fit with the training labels."
            )
        return shares

    def _output_priors(self) -> Any:
        """The priors that this wrapper's own probabilities assume, for a wrapper around it."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return all(
            hasattr(self, f"{name}_") or isinstance(getattr(self, name), FrozenEstimator)
            for name in self._parts
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        parts = [get_tags(getattr(self, name)) for name in self._parts]
        for ability in ("allow_nan", "sparse", "string", "categorical"):
            able = all(getattr(part.input_tags, ability) for part in parts)
            setattr(tags.input_tags, ability, able)
        return tags

    @property
    def classes_(self) -> Any:
        return self._fitted(self._parts[0]).classes_

    @property
    def n_features_in_(self) -> Any:
        return self._fitted(self._parts[0]).n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        return self._fitted(self._parts[0]).feature_names_in_

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows given their true class. A rejection or extra action is not that."""
        labels, codes = distinct_labels(y, "y")
        correct = np.array(labels, dtype=object)[codes] == self.predict(X).astype(object)
        return float(np.average(correct, weights=sample_weight))


def _innermost(model: Any) -> Any:
    """The classifier inside any nest of frozen models, pipelines and searches."""
    if isinstance(model, FrozenEstimator):
        return _innermost(model.estimator)
    if isinstance(model, Pipeline):
        return _innermost(model[-1])
    return _innermost(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def _label_shares(model: Any, y: Any, sample_weight: Any) -> FloatArray | None:
    """The share of each class in the model's training objective, weights included."""
    if y is None:
        return None
    y = np.asarray(y).ravel()
    classes = plain_labels(model.classes_)
    labels, codes = distinct_labels(y, "y")
    class_weight = getattr(_innermost(model), "class_weight", None)
    if isinstance(class_weight, str):  # "balanced", in one form or another
        return np.full(len(classes), 1 / len(classes))
    weights = compute_sample_weight(class_weight, y)
    if sample_weight is not None:
        weights = weights * np.asarray(sample_weight)
    shares = np.zeros(len(classes))
    for label, total in zip(labels, np.bincount(codes, weights), strict=True):
        position = find_label(label, classes)
        if position is None:
            raise CredenetError(f"y holds the label {label!r}, which the model does not know.")
        shares[position] += total
    return np.asarray(shares / shares.sum())
