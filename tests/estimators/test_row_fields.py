"""The table of row fields, and all that follows from it."""

import dataclasses
import inspect

import numpy as np
import pytest

import credenet
from credenet import BayesianMLPRegressor
from credenet._data.rows import Rows
from credenet._row_fields import CONDITIONS, FIELDS, SIZES

X, Y = np.eye(3), np.arange(3.0)


@pytest.mark.parametrize(
    ("function", "names"),
    [
        (BayesianMLPRegressor().fit, FIELDS),
        (BayesianMLPRegressor().predict, SIZES),
        (BayesianMLPRegressor().predict_distribution, CONDITIONS),
        (credenet.evaluate, FIELDS),
    ],
)
def test_a_signature_names_its_fields(function, names):
    assert inspect.signature(function).parameters.keys() & FIELDS.keys() == set(names)


@pytest.mark.parametrize("name", FIELDS)
def test_a_field_is_routed_held_documented_and_checked(name):
    model = BayesianMLPRegressor()
    assert name in model.get_metadata_routing().fit.requests
    assert name in {field.name for field in dataclasses.fields(Rows)}
    assert f"{name} : " in model.fit.__doc__
    with pytest.raises(credenet.CredenetError, match=f"{name} is missing in row 1"):
        model.fit(X, Y, **{name: [1, np.nan, 1]})


@pytest.mark.parametrize("name", ["exposures", "kinds"])
def test_an_argument_that_is_no_field_is_refused(name):
    with pytest.raises(TypeError, match=name):
        BayesianMLPRegressor().fit(X, Y, **{name: Y})
