import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators.cheap import LINEAR, SAMPLER, rms
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.exceptions import DataConversionWarning

from credenet import BayesianMLPClassifier, CredenetError
from credenet.datasets import make_two_classes, two_classes_posterior
from credenet.decision import adjust_priors

X = np.concatenate([np.linspace(-2, -1, 15), np.linspace(1, 2, 15)])[:, None]


def sides(left, right):
    return [left] * 15 + [right] * 15


@pytest.mark.parametrize(
    ("labels", "left", "right"),
    [
        (sides("well", "ill"), "well", "ill"),
        (sides(True, False), True, False),
        (sides(1, 2), 1, 2),
        (sides(-1.0, 1.0), -1.0, 1.0),
        (np.array(sides("b", "a"), np.dtypes.StringDType()), "b", "a"),
        (pd.Series(sides("NA", "EU"), dtype="category"), "NA", "EU"),
        ([np.nan, *sides("b", "a")[1:]], "b", "a"),
        (pd.Series([None, *sides(1, 2)[1:]], dtype="Int64"), 1, 2),
        (pl.Series([None, *sides(2**60, 2**60 + 1)[1:]]), 2**60, 2**60 + 1),
        (pl.Series([None, *sides(True, False)[1:]]), True, False),
    ],
)
def test_labels_are_returned_as_given(labels, left, right):
    model = BayesianMLPClassifier(**LINEAR).fit(X, labels)
    predicted = model.predict([[-1.5], [1.5]]).tolist()
    assert predicted == [left, right]
    assert type(predicted[0]) is type(left)
    assert model.classes_.tolist() == sorted([left, right])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (sides("ill", "ill"), "only one class, 'ill'"),
        (sides("ill", None), "only one class, 'ill'"),
        (sides(None, None), "no labels"),
        (sides("ill", 1), "mix text with numbers"),
        (X[:, 0], "continuous.*BayesianMLPRegressor"),
        (sides([0, 1], [1, 0]), "one column of labels"),
    ],
)
def test_bad_labels_are_explained(labels, message):
    with pytest.raises(CredenetError, match=message):
        BayesianMLPClassifier(**LINEAR).fit(X, labels)


def test_a_class_for_every_row_is_refused():
    with pytest.raises(CredenetError, match="1,200 classes"):
        BayesianMLPClassifier().fit(np.arange(1200.0)[:, None], np.arange(1200))


def test_a_column_of_labels_draws_a_warning_that_points_at_the_caller():
    with pytest.warns(DataConversionWarning) as caught:
        BayesianMLPClassifier(**LINEAR).fit(X, sides([0], [1]))
    assert caught[0].filename == __file__


def test_labels_that_a_file_cannot_hold_are_named(tmp_path):
    model = BayesianMLPClassifier(**LINEAR).fit(X, sides(b"a", b"b"))
    with pytest.raises(CredenetError, match="cannot hold the label b'a'"):
        model.save(tmp_path / "model.credenet")


def test_separable_classes_stop_short_of_certainty_and_a_lone_row_is_a_class():
    model = BayesianMLPClassifier(**SAMPLER).fit(np.vstack([X, [[0.0]]]), [*sides("a", "c"), "b"])
    proba = model.predict_proba([[-1.5], [0.0], [1.5], [1e9]])
    assert_allclose(model.class_prior_, np.array([15, 1, 15]) / 31)
    assert proba[0, 0] > 0.8 < proba[2, 2]
    assert proba[1, 1] > proba[[0, 2], 1].max()
    assert np.all((proba > 0) & (proba < 1))
    assert proba[:3].max() < 0.9999


def test_the_sampler_recovers_a_known_posterior_of_two_classes():
    model = BayesianMLPClassifier(**{**SAMPLER, "effort": 0.1})
    model.fit(*make_two_classes(300, random_state=0))
    new, _ = make_two_classes(300, random_state=1)
    assert rms(model.predict_proba(new)[:, 1] - two_classes_posterior(new)) < 0.09


def test_the_sampler_recovers_three_classes_and_new_priors_go_by_label(rng):
    centers, names = np.array([-1.5, 0.0, 1.5]), np.array(["a", "b", "c"])
    classes = rng.integers(3, size=300)
    X = rng.normal(centers[classes])[:, None]
    model = BayesianMLPClassifier(**SAMPLER).fit(X, names[classes])
    proba = model.predict_proba(X)
    assert np.all(rms(proba - softmax(-((X - centers) ** 2) / 2, axis=1)) < 0.08)
    assert_array_equal(model.predict_distribution(X).proba, proba)
    moved = model.predict_distribution(X, priors={"c": 0.7, "a": 0.1, "b": 0.2}).proba
    assert_allclose(moved, adjust_priors(proba, model.class_prior_, [0.1, 0.2, 0.7]))
    with pytest.raises(CredenetError, match="'d'"):
        model.predict_distribution(X, priors={"a": 0.1, "b": 0.2, "d": 0.7})


def test_a_label_for_each_row_is_refused():
    with pytest.raises(CredenetError, match="1,000 classes in 1,000 rows"):
        BayesianMLPClassifier().fit(np.arange(1000.0)[:, None], [f"n{i}" for i in range(1000)])
