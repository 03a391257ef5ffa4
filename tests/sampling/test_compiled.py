"""The compiled model against the plain NumPy network, in double precision."""

import os
import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from credenet._data.inputs import Inputs, Lookup
from credenet._inference.compiled.model import CompiledModel
from credenet._inference.compiled.passes import TILE
from credenet._inference.compiled.trajectory import Dynamics, follow
from credenet._inference.sampling.chain import Target
from credenet._inference.sampling.metric import Metric
from credenet._model.activations import ACTIVATIONS
from credenet._model.likelihoods import NOISE_MODELS, FixedGaussian, Logistic, Softmax
from credenet._model.model import Data, Model

UNIT_NOISE = FixedGaussian(np.ones((1, 1)))


def random_inputs(rng, n_rows, kinds="nrcnr", n_levels=4):
    """Numbers, ramps and categories in the given order, with gaps and rows on the outer knots."""
    places, lookups, first = [], [], 0
    for kind in kinds:
        width = {"n": 1, "r": 5, "c": n_levels, "g": 3}[kind]
        if kind == "n":
            places.append(first)
        elif kind == "g":  # a slope for each group
            groups, factors = rng.integers(3, size=n_rows), rng.normal(size=n_rows)
            lookups.append(Lookup(first, False, np.full(3, 1 / 3), 1, groups * 1.0, factors))
        else:
            if kind == "r":
                positions, means = rng.uniform(-1, 6, n_rows).clip(0, width), rng.random(width)
            else:
                positions, means = rng.integers(0, width, n_rows), np.full(width, 1 / width)
            positions = np.where(rng.random(n_rows) < 0.1, np.nan, positions)
            lookups.append(Lookup(first, kind == "r", means, 0.7 if kind == "r" else 1, positions))
        first += width
    return Inputs(np.array(places, int), rng.normal(size=(len(places), n_rows)), tuple(lookups))


def build(rng, likelihood, targets, inputs, layers=(16, 16), activation="silu"):
    n_targets = targets.shape[-2]
    model = Model.build(
        likelihood, inputs.shape[0], n_targets, layers, activation, direct_path=True
    )
    data = Data(inputs, targets, rng.integers(0, 3, targets.shape[-2:]).astype(float))
    return CompiledModel(model, data), rng.normal(scale=0.2, size=model.network.n_weights)


def estimate_metric(rng, compiled, weights, precision):
    prior = SimpleNamespace(signs=np.zeros(len(weights)))
    return Metric.estimate(rng, Target(prior, compiled), weights, precision)


def to_basis(network, rotations, vector):
    blocks = network.matrices(vector := vector.copy())
    for block, sources, matrix in rotations:
        blocks[block][:, sources] = blocks[block][:, sources] @ matrix
    return vector


def formed(compiled):
    return compiled.data._replace(inputs=compiled.data.inputs.toarray())


def assert_close(actual, expected, tolerance=2e-5):
    assert_allclose(actual, expected, rtol=0, atol=tolerance * (1 + np.abs(expected).max()))


def assert_matches_numpy(compiled, weights, tolerance=2e-5):
    expected = compiled.model.error_and_gradient(weights, formed(compiled))
    error, gradient = compiled.error_and_gradient(weights)
    assert_close(error, expected[0], tolerance)
    assert_close(gradient, expected[1], tolerance)
    assert compiled.error(weights) == error


@settings(max_examples=40)
@given(
    layers=st.lists(st.integers(1, 41), max_size=3).map(tuple),
    kinds=st.text("nrcg", min_size=1, max_size=12),
    activation=st.sampled_from(list(ACTIVATIONS)),
    n_rows=st.integers(1, 100),
    n_targets=st.sampled_from([1, 2, 19]),
)
def test_any_shape_of_network_gives_what_numpy_does(layers, kinds, activation, n_rows, n_targets):
    rng = np.random.default_rng(0)
    inputs, targets = random_inputs(rng, n_rows, kinds), rng.normal(size=(n_targets, n_rows))
    compiled, weights = build(rng, UNIT_NOISE, targets, inputs, layers, activation)
    assert_matches_numpy(compiled, weights)
    assert_close(compiled.outputs(weights), compiled.model.outputs(weights, inputs.toarray()))


@pytest.mark.parametrize("noise", NOISE_MODELS)
def test_every_noise_model_gives_what_numpy_does(rng, noise):
    y = 1.0 + rng.negative_binomial(2, 0.2, (70, 2))
    sizes = [np.full(70, 99.0)] * (noise == "binomial")
    likelihood, scaling = NOISE_MODELS[noise](y, None, *sizes)
    likelihood = likelihood.given({"trials": np.full((1, 1), 99.0)})
    assert_matches_numpy(*build(rng, likelihood, scaling.standardize(y), random_inputs(rng, 70)))


@pytest.mark.parametrize("likelihood", [Logistic(), Softmax(3), Softmax(26)])
@pytest.mark.parametrize("size", [1, 10])
def test_classes_give_what_numpy_does_even_for_extreme_logits(rng, likelihood, size):
    labels = rng.integers(0, likelihood.n_classes, (1, 70)).astype(float)
    compiled, weights = build(rng, likelihood, labels, random_inputs(rng, 70))
    assert_matches_numpy(compiled, size * weights)


@pytest.mark.parametrize("n_batches", [1, 3])
def test_a_compiled_trajectory_is_the_textbook_one(rng, n_batches):
    n_rows = 6 * TILE
    compiled, weights = build(
        rng, UNIT_NOISE, rng.normal(size=(1, n_rows)), random_inputs(rng, n_rows)
    )
    model, precision = compiled.model, rng.uniform(1, 9, len(weights))
    metric = estimate_metric(rng, compiled, weights, precision)
    mass = metric.mass(precision)
    batches = rng.permutation(6).reshape(n_batches, -1)
    limit, step, n_steps = 2 * np.sqrt(mass), 0.03, 7
    momentum = rng.normal(size=len(weights)) * np.sqrt(mass)
    dynamics = Dynamics(precision, 0 * mass, 1 / mass, limit, metric.packed, step, n_steps, batches)
    end = follow(compiled, weights, momentum, dynamics)

    back = [one._replace(matrix=one.matrix.T) for one in reversed(metric.rotations)]
    errors, squares = [], 0
    for index in range(n_steps + 1):
        rows = np.arange(n_rows).reshape(6, TILE)[batches[index % n_batches]].ravel()
        error, gradient = model.error_and_gradient(weights, formed(compiled).take(rows))
        gradient = to_basis(
            model.network, metric.rotations, n_batches * gradient + precision * weights
        )
        gradient = gradient.clip(-limit, limit)
        errors, squares = [*errors, n_batches * error], squares + gradient**2
        momentum = momentum - (step if 0 < index < n_steps else step / 2) * gradient
        if index < n_steps:
            weights = weights + step * to_basis(model.network, back, momentum / mass)
    expected = weights, momentum, errors[0], errors[-1], squares
    for actual, wanted in zip(end, expected, strict=True):
        assert_close(actual, wanted, 1e-4)


def test_the_mass_is_the_sum_of_the_rows_squared_gradients(rng):
    """With unit noise, a residual of one makes a row's gradient the root of its information."""
    inputs = random_inputs(rng, 50)
    compiled, weights = build(rng, UNIT_NOISE, np.zeros((1, 50)), inputs, (5, 3))
    model, data = compiled.model, formed(compiled)
    data = Data(data.inputs, model.outputs(weights, data.inputs)[0] + 1, data.weights**0.5)
    metric = estimate_metric(rng, compiled, weights, np.ones(len(weights)))
    gradients = [model.error_and_gradient(weights, data.take([row]))[1] for row in range(50)]
    squares = [to_basis(model.network, metric.rotations, gradient) ** 2 for gradient in gradients]
    assert_close(metric.fisher, np.sum(squares, axis=0))


def test_only_ramps_and_inputs_that_go_together_are_rotated(rng):
    inputs = random_inputs(rng, 1000, "rr" + "n" * 30)
    inputs.dense[2] = inputs.dense[0] + 0.1 * inputs.dense[2]
    compiled, weights = build(rng, UNIT_NOISE, np.zeros((1, 1000)), inputs, ())
    metric = estimate_metric(rng, compiled, weights, precision := np.full(len(weights), 2.0))
    *runs, last = (one.sources.tolist() for one in metric.rotations)
    assert runs == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]
    assert [source for source in last if 10 <= source < 40] == [10, 12]
    basis = np.array([to_basis(compiled.model.network, metric.rotations, e) for e in np.eye(41)])
    assert_close(metric.mass(precision) - metric.fisher, precision @ basis**2, 1e-3)


def test_every_level_of_a_wide_category_has_mass_though_few_rows_are_sampled(rng):
    inputs = random_inputs(rng, 12_000, "nc", n_levels=3000)
    compiled, weights = build(rng, UNIT_NOISE, np.zeros((1, 12_000)), inputs, ())
    metric = estimate_metric(rng, compiled, weights, np.ones(len(weights)))
    assert_allclose(metric.fisher[1:-1], 12_000 / 3000, rtol=0.1)


def test_rows_of_no_weight_are_as_good_as_left_out_and_cost_no_copy(rng):
    compiled, weights = build(rng, UNIT_NOISE, rng.normal(size=(1, 70)), random_inputs(rng, 70))
    is_kept = rng.random(70) < 0.7
    masked, taken = compiled.reweighted(is_kept), compiled.take(np.flatnonzero(is_kept))
    assert_close(masked.error_and_gradient(weights)[1], taken.error_and_gradient(weights)[1])
    assert np.shares_memory(masked.data.inputs.dense, compiled.data.inputs.dense)
    assert_matches_numpy(compiled, weights)


def test_a_compiled_model_can_be_sent_to_another_process(rng):
    compiled, weights = build(rng, UNIT_NOISE, rng.normal(size=(1, 40)), random_inputs(rng, 40))
    copy = pickle.loads(pickle.dumps(compiled))
    assert_array_equal(copy.outputs(weights), compiled.outputs(weights))


OTHER_VECTORS = """
import sys, pytest
from credenet._inference.compiled import machine

machine.LANES = 24 - machine.LANES
machine.load.__defaults__ = machine.spread.__defaults__ = (machine.LANES,)
sys.exit(pytest.main([sys.argv[1], "-k", "textbook or mass_is or each_strip"]))
"""


def test_the_vectors_of_another_kind_of_processor_give_the_same():
    assert subprocess.run([sys.executable, "-c", OTHER_VECTORS, __file__]).returncode == 0


@pytest.mark.parametrize("width", range(8, 113, 8))
def test_each_strip_of_vectors_is_passed_once(rng, width):
    targets, inputs = rng.normal(size=(1, 40)), random_inputs(rng, 40)
    assert_matches_numpy(*build(rng, UNIT_NOISE, targets, inputs, (width, width)))


FORKING = """
import os, resource, signal
import numpy as np
from credenet import BayesianMLPRegressor

X = np.linspace(-1, 1, 40)[:, None]
resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))  # The disk is all but full.
model = BayesianMLPRegressor(hidden_layer_sizes=(3,), noise="constant", effort=0.05, n_jobs=2)
before = model.fit(X, X[:, 0] ** 2).predict(X)
if not os.fork():
    signal.alarm(100)
    os._exit(int((model.fit(X, X[:, 0] ** 2).predict(X) != before).any()))
raise SystemExit(os.wait()[1] != 0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
def test_a_fit_writes_no_file_and_a_forked_child_fits_as_its_parent_did():
    assert subprocess.run([sys.executable, "-B", "-c", FORKING]).returncode == 0


def test_likelihoods_that_differ_only_in_their_numbers_share_their_code(rng):
    inputs, targets = random_inputs(rng, 40), rng.normal(size=(1, 40))
    pairs = [build(rng, FixedGaussian(np.full((1, 1), std)), targets, inputs) for std in (0.5, 3)]
    for pair in pairs:
        assert_matches_numpy(*pair)
    assert len({compiled.plan().slope_formula for compiled, _ in pairs}) == 1
