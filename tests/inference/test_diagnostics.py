import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from credenet._auto.diagnostics import advice, convergence
from credenet._auto.outcome import ChainRecord

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("correlation", [0.0, 0.8])
def test_mixed_chains_have_the_effective_size_of_their_autoregression(correlation, rng):
    chains = lfilter([1], [1, -correlation], rng.normal(size=(4, 1000, 15)), axis=1)
    r_hat, effective_size = convergence(chains)
    assert_allclose(r_hat, 1, atol=0.02)
    assert_allclose(effective_size, 4000 * (1 - correlation) / (1 + correlation), rtol=0.15)


def test_chains_in_separate_modes_have_the_textbook_r_hat(rng):
    r_hat, effective_size = convergence(rng.normal([[[-5]], [[5]]], size=(2, 500, 9)))
    assert_allclose(r_hat, np.sqrt(1 + np.var([-5, -5, 5, 5], ddof=1)), rtol=0.03)
    assert effective_size < 10


def test_chains_that_never_move_get_a_huge_but_finite_r_hat():
    r_hat, effective_size = convergence(np.broadcast_to([[[0.0]], [[1.0]]], (2, 20, 3)))
    assert 100 < r_hat < np.inf
    assert effective_size < 10


def test_a_lone_chain_is_held_against_itself(rng):
    steady = rng.normal(size=(1, 201, 9))
    assert_allclose(convergence(steady)[0], 1, atol=0.02)
    assert convergence(steady + np.linspace(0, 30, 201)[:, None])[0] > 3


def test_the_later_targets_are_heard_too(rng):
    predictions = rng.normal(size=(2, 50, 3 * 48))
    predictions[0, :, 48:] += 20
    assert convergence(predictions)[0] > 4


@pytest.mark.parametrize("shape", [(2, 3, 5), (1, 7, 5), (1, 1, 5)])
def test_too_few_draws_give_no_figures(shape, rng):
    assert convergence(rng.normal(size=shape)) == (None, None)


def test_predictions_that_never_vary_give_no_figures():
    assert convergence(np.ones((2, 20, 5))) == (None, None)


@pytest.mark.parametrize(
    ("acceptance", "n_divergences", "r_hat", "complaint"),
    [(0.1, 0, 1.0, "accepted only 10%"), (0.5, 45, 1.0, "45 of 100"), (None, 0, 9.0, "R-hat 9.0")],
)
def test_each_trouble_gets_one_warning_with_a_remedy(acceptance, n_divergences, r_hat, complaint):
    (message,) = advice(ChainRecord(4, acceptance, n_divergences, 100), r_hat)
    assert complaint in message
    assert "more effort" in message


def test_what_is_usual_for_a_network_gets_no_warning():
    assert advice(ChainRecord(4, 0.65, 3, 100), 1.5) == ()
    assert advice(ChainRecord(4, None, 0, 0), None) == ()


@pytest.mark.parametrize("is_gaussian", [True, False])
def test_heavy_tails_are_offered_only_in_the_place_of_gaussian_noise(is_gaussian):
    (message,) = advice(ChainRecord(4, 0.5, 45, 100), 1.0, is_gaussian)
    assert ('noise="student"' in message) == is_gaussian
