"""Simulation-based calibration (Talts and others 2018) of the Gibbs step on a tiny network.

If the truth is drawn from the prior, its rank among draws from the posterior is uniform.
"""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from credenet._data.inputs import Inputs
from credenet._inference.compiled.model import CompiledModel
from credenet._inference.compiled.trajectory import pack_rotations
from credenet._inference.sampling.chain import Position, Target
from credenet._inference.sampling.hmc import transition
from credenet._inference.sampling.metric import Metric
from credenet._inference.sampling.scales import move_scales
from credenet._members.priors import sampling_prior
from credenet._model.likelihoods import FixedGaussian
from credenet._model.model import Data, Model
from credenet._model.priors import Precisions
from credenet._model.weight_groups import group_weights

MODEL = Model.build(FixedGaussian(np.ones((1, 1))), 2, 1, (2,), "tanh")
GROUPING = group_weights(MODEL, np.arange(2), np.zeros(2, bool), ard=True)
PRIOR = sampling_prior(MODEL, GROUPING, n_columns=2, fixed=None)


def draw_from(prior, rng):
    """Ancestral sampling, written from the hierarchy's definition and not from its code."""
    centres = np.array([prior.typical[prior.family == f][0] for f in np.unique(prior.family)])
    rates = rng.gamma(prior.parent_shape, prior.shape / (prior.parent_shape * centres))
    drawn = rng.gamma(prior.shape, 1 / rates[prior.family])
    precisions = np.where(prior.is_learned, drawn, prior.typical)
    return rng.normal(scale=precisions[GROUPING.of_weight] ** -0.5), Precisions(precisions, rates)


def least_p_value(sampled_prior, rng):
    ranks = []
    for _ in range(300):
        weights, truth = draw_from(PRIOR, rng)
        precisions, draws = sampled_prior.start(), []
        for _ in range(45):
            precisions = sampled_prior.gibbs(rng, weights, precisions)
            draws.append(np.concatenate(precisions))
        ranks.append(np.sum(np.array(draws[12::4]) < np.concatenate(truth), axis=0))
    learned = np.flatnonzero(PRIOR.is_learned)
    checked = [*learned, *(len(PRIOR.family) + np.unique(PRIOR.family[learned]))]
    histograms = [np.bincount(np.array(ranks)[:, index], minlength=10) for index in checked]
    return stats.chisquare(histograms, axis=1).pvalue.min()


def test_the_ranks_of_the_true_precisions_and_rates_are_uniform(rng):
    assert least_p_value(PRIOR, rng) > 1e-3


@pytest.mark.parametrize("fault", [{"shape": 2.5}, {"typical": 5 * PRIOR.typical}])
def test_the_same_check_rejects_a_wrong_conditional(rng, fault):
    assert least_p_value(replace(PRIOR, **fault), rng) < 1e-6


@pytest.mark.parametrize("move", ["weights", "scales"])
def test_each_move_preserves_the_posterior(rng, move):
    """The weights that made the data are a posterior draw, and stay one under a valid chain.

    Over many data sets, the chain's last states must therefore follow the prior (Geweke 2004).
    """
    inputs, ends, truths, n_moved = rng.normal(size=(2, 4)), [], [], 0
    fisher = np.full(MODEL.network.n_weights, 10.0, np.float32)
    metric = Metric((), pack_rotations(MODEL.network, ()), fisher, None, ())
    for _ in range(400):
        weights, precisions = draw_from(PRIOR, rng)
        targets = MODEL.outputs(weights, inputs)[0] + rng.normal(size=(1, 4))
        compiled = CompiledModel(
            MODEL, Data(Inputs(np.arange(2), inputs, ()), targets, np.ones((1, 4)))
        )
        target, position = Target(PRIOR, compiled), Position(weights, precisions)
        for _ in range(5):
            with np.errstate(all="ignore"):
                if move == "weights":
                    position, _ = transition(rng, target, position, metric, 0.4, n_steps=4)
                else:
                    position, _ = move_scales(rng, target, position, metric.fisher, 0.7)
        n_moved += not np.allclose(position.weights, weights)
        ends.append([*position.weights, *position.precisions.of_group[PRIOR.is_learned]])
        truths.append([*weights, *precisions.of_group[PRIOR.is_learned]])
    assert n_moved > 200
    shifts = np.log(np.abs(ends)) - np.log(np.abs(truths))
    shifts = shifts[:, shifts.std(axis=0) > 1e-3]  # An intercept has no scale to move.
    assert stats.ttest_1samp(shifts, 0).pvalue.min() > 1e-3
