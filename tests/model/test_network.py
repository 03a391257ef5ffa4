import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

from credenet._model.activations import ACTIVATIONS
from credenet._model.likelihoods import Logistic, Softmax
from credenet._model.likelihoods.gaussian import Gaussian
from credenet._model.likelihoods.mixture import Mixture
from credenet._model.likelihoods.student import Student
from credenet._model.model import Data, Model
from credenet._model.network import Network
from credenet._model.weight_groups import group_weights

TEXTBOOK = {
    "tanh": np.tanh,
    "logistic": expit,
    "silu": lambda drive: drive * expit(drive),
    "relu": lambda drive: np.maximum(drive, 0),
}

networks = st.builds(
    Network,
    n_inputs=st.integers(1, 4),
    hidden_layer_sizes=st.lists(st.integers(1, 4), max_size=3).map(tuple),
    activation=st.sampled_from(sorted(ACTIVATIONS)),
    n_outputs=st.integers(1, 3),
    n_constants=st.integers(0, 2),
    has_direct_path=st.booleans(),
)


def random_case(network, n_rows):
    """Weights, inputs, and the derivative of some error in the outputs."""
    rng = np.random.default_rng(0)
    n_outputs = network.n_outputs + network.n_constants
    shapes = network.n_weights, (network.n_inputs, n_rows), (n_outputs, n_rows)
    return [rng.normal(size=shape) for shape in shapes]


def differences(function, point):
    steps = 1e-6 * np.eye(len(point))
    return np.array([function(point + step) - function(point - step) for step in steps]) / 2e-6


def one_row_by_hand(network, weights, row):
    matrices, values = iter(network.matrices(weights)), row
    for _ in network.hidden_layer_sizes:
        values = TEXTBOOK[network.activation](next(matrices) @ [*values, 1])
    outputs = next(matrices) @ [*values, 1]
    if network.has_direct_path:
        outputs += next(matrices) @ row
    return [*outputs, *(next(matrices)[:, 0] if network.n_constants else [])]


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_give_their_value_and_slope_without_overflow(name):
    drive = np.array([-1e4, -3.0, -0.2, 0.4, 2.0, 1e4])
    with np.errstate(over="raise", invalid="raise"):
        value, slope = ACTIVATIONS[name](drive)
    textbook = TEXTBOOK[name]
    assert_allclose(value, textbook(drive), atol=1e-12)
    assert_allclose(slope, (textbook(drive + 1e-5) - textbook(drive - 1e-5)) / 2e-5, atol=1e-6)


@given(networks, st.integers(1, 5))
def test_a_batch_of_networks_agrees_with_one_row_at_a_time(network, n_rows):
    weights, inputs, _ = random_case(network, n_rows)
    batch = np.array([weights, -0.5 * weights])
    expected = [[one_row_by_hand(network, one, row) for row in inputs.T] for one in batch]
    assert_allclose(network.forward(batch, inputs).outputs.mT, expected, atol=1e-12)


@given(networks, st.integers(1, 5))
def test_backpropagation_matches_finite_differences(network, n_rows):
    weights, inputs, pull = random_case(network, n_rows)
    gradient = network.gradient(weights, network.forward(weights, inputs), pull)
    expected = differences(lambda w: np.sum(pull * network.forward(w, inputs).outputs), weights)
    assert_allclose(gradient, expected, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(
    "network",
    [
        Network(3, (), "tanh", 2, n_constants=1),
        Network(3, (4,), "tanh", 1),
        Network(2, (3, 4), "silu", 2, n_constants=2, has_direct_path=True),
        Network(2, (4, 3, 2), "relu", 3, has_direct_path=True),
        Network(1, (2, 2), "logistic", 2),
    ],
    ids=lambda network: f"{network.activation}{network.hidden_layer_sizes}",
)
def test_backpropagation_matches_the_complex_step_to_the_last_digits(network):
    weights, inputs, pull = random_case(network, n_rows=6)
    stepped = network.forward(weights + 1e-30j * np.eye(len(weights)), inputs).outputs
    gradient = network.gradient(weights, network.forward(weights, inputs), pull)
    assert_allclose(gradient, np.sum(pull * stepped.imag, axis=(1, 2)) / 1e-30, atol=1e-12)


FLOOR = np.full((2, 1), 0.01)


@pytest.mark.parametrize(
    ("likelihood", "n_targets"),
    [
        (Gaussian(FLOOR, varies=False), 2),
        (Student(FLOOR), 2),
        (Mixture(FLOOR), 2),
        (Logistic(), 1),
        (Softmax(3), 1),
    ],
    ids=lambda value: type(value).__name__,
)
@pytest.mark.parametrize("layers", [(), (3, 2)])
def test_the_gradient_of_a_weighted_error_matches_finite_differences(
    likelihood, n_targets, layers, rng
):
    model = Model.build(likelihood, 2, n_targets, layers, "tanh", direct_path=True)
    targets, counts = rng.integers([[[2]], [[4]]], size=(2, n_targets, 7)).astype(float)
    data = Data(rng.normal(size=(2, 7)), targets, counts)
    weights = rng.normal(scale=0.5, size=model.network.n_weights)
    expected = differences(lambda w: model.error_and_gradient(w, data)[0], weights)
    assert_allclose(model.error_and_gradient(weights, data)[1], expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("layers", [(), (3, 2)])
def test_zeroing_a_columns_groups_cuts_off_that_column_and_no_other(layers, rng):
    columns, is_ramp = np.array([0, 0, 2, -1, 0]), np.array([False] * 4 + [True])
    model = Model.build(Gaussian(FLOOR, varies=True), 5, 2, layers, "tanh", direct_path=True)
    grouping = group_weights(model, columns, is_ramp, ard=True)
    is_kept = np.array([group.column != 0 for group in grouping.groups])[grouping.of_weight]
    weights = rng.normal(size=model.network.n_weights) * is_kept
    change = model.outputs(weights, np.eye(5)) - model.outputs(weights, np.zeros((5, 1)))
    assert (np.abs(change).max(axis=(0, 1)) > 1e-9).tolist() == (columns != 0).tolist()

    shared = group_weights(model, columns, is_ramp, ard=False)
    assert {(group.column, group.target) for group in shared.groups} == {(None, None)}
    assert shared.sizes.sum() == model.network.n_weights


def test_each_output_group_moves_its_own_parameter_and_target(rng):
    model = Model.build(Student(FLOOR), 1, 2, (2,), "tanh", direct_path=True)
    grouping = group_weights(model, np.array([0]), np.array([False]), ard=True)
    weights, inputs = rng.normal(size=model.network.n_weights), np.ones((1, 1))
    roles = [parameter.role for parameter in model.likelihood.parameters]
    for index, group in enumerate(grouping.groups):
        if group.role is not None:
            moved = model.outputs(weights + (grouping.of_weight == index), inputs)
            changed = np.argwhere(moved != model.outputs(weights, inputs))
            assert changed.tolist() == [[roles.index(group.role), group.target, 0]]
