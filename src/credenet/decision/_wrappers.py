"""scikit-learn classifiers that decide with others. The rows go to those untouched."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from credenet._arrays import BoolArray, FloatArray, IntArray
from credenet._errors import CredenetError
from credenet.decision._checks import (
    check_fraction,
    class_order,
    class_positions,
    distinct_labels,
    label_array,
    plain_labels,
    read_priors,
)
from credenet.decision._priors import adjust_priors
from credenet.decision._rules import Decision, decide

_DEFAULT_THRESHOLD = 0.9


class Wrapper(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A classifier made of others, which are the constructor arguments named in ``_parts``."""

    _parts: tuple[str, ...]

    def get_metadata_routing(self) -> MetadataRouter:
        """Route the metadata of ``fit`` to the parts that request it."""
        parts = {name: getattr(self, name) for name in self._parts}
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(method_mapping=MethodMapping().add(caller="fit", callee="fit"), **parts)

    def _fit_parts(self, X: Any, y: Any, fit_params: dict[str, Any]) -> None:
        is_routed = get_config()["enable_metadata_routing"]
        routed = process_routing(self, "fit", **fit_params) if is_routed else None
        self._label_shares = {}
        for name in self._parts:
            part, params = getattr(self, name), fit_params if routed is None else routed[name].fit
            if not hasattr(part, "predict_proba"):
                raise CredenetError(
                    f"{name} has no predict_proba. Wrap it in CalibratedClassifierCV."
                )
            setattr(self, f"{name}_", fitted := clone(part).fit(X, y, **params))
            if y is not None:  # A frozen model needs none.
                self._label_shares[name] = _label_shares(fitted, y, params.get("sample_weight"))

    def _fitted(self, name: str) -> Any:
        if not self._has_fitted(name):
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet. Call fit, or wrap a model that is "
                "already fitted in sklearn.frozen.FrozenEstimator."
            )
        return getattr(self, f"{name}_", getattr(self, name))

    def _has_fitted(self, name: str) -> bool:
        return hasattr(self, f"{name}_") or isinstance(getattr(self, name), FrozenEstimator)

    def _priors_of(self, name: str) -> Any:
        """The priors that a part's probabilities assume."""
        model, _ = innermost(self._fitted(name))
        if isinstance(model, Wrapper):
            return model._output_priors()
        for attribute in ("class_prior_", "priors_"):
            if hasattr(model, attribute):
                return getattr(model, attribute)
        if name not in getattr(self, "_label_shares", ()):
            raise CredenetError(
                "The training priors are unknown, as the model has no class_prior_. Pass "
                "train_priors to DecisionClassifier, or call fit with the training labels."
            )
        return self._label_shares[name]

    def _output_priors(self) -> Any:
        """The priors that this wrapper's own probabilities assume, for a wrapper around it."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return all(map(self._has_fitted, self._parts))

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


@dataclass(eq=False, repr=False)
class DecisionClassifier(Wrapper):
    """Turn a classifier's probabilities into minimum-risk decisions.

    The decision arguments are read at each prediction, so ``set_params`` changes them without a
    new fit.

    Parameters
    ----------
    estimator : classifier with ``predict_proba``
        A model that is already fitted goes in ``sklearn.frozen.FrozenEstimator``.
    loss, reject_below, reject_loss : optional
        As in :func:`decide`. A plain array is in the order of ``classes_``.
    priors : sequence or mapping by label, optional
        The class frequencies where the model will be used.
    train_priors : sequence or mapping by label, optional
        The frequencies that the estimator's probabilities assume. By default its ``class_prior_``
        or ``priors_``, or else the fractions of the ``y`` given to ``fit``, with sample and class
        weights counted.
    reject_label : default "reject"
        What ``predict`` returns for a rejected row.

    Attributes
    ----------
    estimator_ : the fitted classifier
    classes_ : array of shape (classes,)
    """

    _parts = ("estimator",)

    estimator: Any
    _: KW_ONLY
    loss: Any = None
    priors: Any = None
    train_priors: Any = None
    reject_below: float | None = None
    reject_loss: float | None = None
    reject_label: Any = "reject"

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Fit a copy of the estimator, passing it ``fit_params`` such as ``sample_weight``."""
        self._fit_parts(X, y, fit_params)
        # A rehearsal reports a fault in the decision arguments now, not at the first prediction.
        self._decide(self._adjust(np.eye(len(self.classes_))))
        return self

    def predict_proba(self, X: Any) -> FloatArray:
        """Probabilities under ``priors``, of shape (rows, classes)."""
        return self._adjust(self._fitted("estimator").predict_proba(X))

    def decide(self, X: Any) -> Decision:
        """Each row's choice, with its expected loss and whether it was rejected."""
        return self._decide(self.predict_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """For each row a class, the label of an extra action, or ``reject_label``."""
        return self.decide(X).labels(self.reject_label)

    def _adjust(self, proba: FloatArray) -> FloatArray:
        if self.priors is None:
            return proba
        new_priors = read_priors(self.priors, self.classes_)
        return adjust_priors(proba, self._input_priors(), new_priors, classes=self.classes_)

    def _decide(self, proba: FloatArray) -> Decision:
        return decide(proba, self.loss, self.reject_below, self.reject_loss, classes=self.classes_)

    def _input_priors(self) -> Any:
        return self._priors_of("estimator") if self.train_priors is None else self.train_priors

    def _output_priors(self) -> Any:
        return self._input_priors() if self.priors is None else self.priors


@dataclass(eq=False, repr=False)
class CascadeClassifier(Wrapper):
    """Answer with a fast model where it is confident, and ask a slow one about the rest only.

    Both are trained on all the rows, so that the probabilities of both stay valid.

    Parameters
    ----------
    fast, slow : classifiers with ``predict_proba``
        Either may be a :class:`DecisionClassifier`, whose costs then apply to its rows, or a
        ``FrozenEstimator``.
    reject_below : float, optional
        Defer a row whose largest probability under ``fast`` is below this. By default it is 0.9,
        unless ``fast`` is a :class:`DecisionClassifier` with a reject rule of its own.

    Attributes
    ----------
    fast_, slow_ : the fitted classifiers
    classes_ : array of shape (classes,)
    """

    _parts = ("fast", "slow")

    fast: Any
    slow: Any
    _: KW_ONLY
    reject_below: float | None = None

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Fit copies of both models, passing them ``fit_params`` such as ``sample_weight``."""
        if self.reject_below is not None:
            check_fraction(self.reject_below, "reject_below")
        self._fit_parts(X, y, fit_params)
        self._slow_order()
        return self

    def deferred(self, X: Any) -> BoolArray:
        """Which rows go to the slow model, of shape (rows,). This does not call it."""
        return self._triage(X)[1].rejected

    def predict_proba(self, X: Any) -> FloatArray:
        """Each row's probabilities, from the model that answers for it."""
        proba, decision = self._triage(X)
        if decision.rejected.any():
            slow_proba = self._fitted("slow").predict_proba(_rows(X, decision.rejected))
            proba[decision.rejected] = slow_proba[:, self._slow_order()]
        return proba

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's label, from the model that answers for it."""
        _, decision = self._triage(X)
        if not decision.rejected.any():
            return decision.labels()
        labels = decision.labels(reject_label=None)
        labels[decision.rejected] = self._fitted("slow").predict(_rows(X, decision.rejected))
        return label_array(plain_labels(labels))

    def _triage(self, X: Any) -> tuple[FloatArray, Decision]:
        fast = self._fitted("fast")
        proba = np.array(fast.predict_proba(X), dtype=float)
        rule = fast.estimator if isinstance(fast, FrozenEstimator) else fast
        if not isinstance(rule, DecisionClassifier):
            rule = DecisionClassifier(fast)
        threshold = rule.reject_below if self.reject_below is None else self.reject_below
        if threshold is None and rule.reject_loss is None:
            threshold = _DEFAULT_THRESHOLD
        return proba, decide(proba, rule.loss, threshold, rule.reject_loss, classes=self.classes_)

    def _slow_order(self) -> IntArray:
        slow_classes = plain_labels(self._fitted("slow").classes_)
        return class_order(slow_classes, plain_labels(self.classes_), "the slow model's classes")

    def _output_priors(self) -> Any:
        fast, slow = (
            read_priors(self._priors_of(name), self._fitted(name).classes_, "train_priors")
            for name in self._parts
        )
        if not np.allclose(fast, slow[self._slow_order()], rtol=0.02):
            raise CredenetError(
                "The fast and slow models assume different priors, so one correction cannot serve "
                "both. Give each its own DecisionClassifier, inside the cascade."
            )
        return fast


def _rows(X: Any, mask: BoolArray) -> Any:
    # Despite its underscore, _safe_indexing is in scikit-learn's documented interface.
    return _safe_indexing(indexable(X)[0], np.flatnonzero(mask))


def innermost(model: Any, X: Any = None) -> tuple[Any, Any]:
    """The model inside any nest of frozen models, pipelines and searches, and its view of ``X``.

    Those pass on only the methods and attributes that they know.
    """
    if isinstance(model, FrozenEstimator):
        return innermost(model.estimator, X)
    if isinstance(model, Pipeline):
        is_transformed = X is not None and len(model) > 1
        return innermost(model[-1], model[:-1].transform(X) if is_transformed else X)
    return innermost(model.best_estimator_, X) if hasattr(model, "best_estimator_") else (model, X)


def _label_shares(model: Any, y: Any, sample_weight: Any) -> FloatArray:
    """The share of each class in the model's training objective, weights included."""
    y, classes = np.asarray(y).ravel(), plain_labels(model.classes_)
    labels, codes = distinct_labels(y, "y")
    class_weight = getattr(innermost(model)[0], "class_weight", None)
    if isinstance(class_weight, str):  # "balanced", in one form or another
        return np.full(len(classes), 1 / len(classes))
    weights = compute_sample_weight(class_weight, y)
    if sample_weight is not None:
        weights = weights * np.asarray(sample_weight)
    totals = np.bincount(class_positions(labels, classes, "y")[codes], weights, len(classes))
    return np.asarray(totals / totals.sum())
