"""From weighted members to one posterior of equally probable networks."""

import numpy as np

from credenet._auto.candidates import TINY_TABLE
from credenet._data.encoding import Encoding
from credenet._fitted.posteriors.sampled import Networks, SampledPosterior, joined
from credenet._members.member import Fit
from credenet._members.outcome import Outcome
from credenet._model.cosine_layer import CosineLayer
from credenet._problem.problem import Problem

SMOOTHING = 0.25
_STUCK_DEFICIT = 0.7  # nats for each value, or half the density
_CHECKED_ROWS = 1000


def pool_members(
    problem: Problem, encoding: Encoding, members: dict[str, tuple[float, list[Fit]]]
) -> Outcome:
    """Give each member, by name, as many networks as its weight calls for."""
    ranked = sorted(members.items(), key=lambda member: -member[1][0])
    kept = [(name, weight, _sound(problem, encoding, fits)) for name, (weight, fits) in ranked]
    # A short chain may have kept fewer networks than it was asked for.
    n_networks = min(
        len(fits) * len(fit.networks.weights) / weight for _, weight, fits in kept for fit in fits
    )
    chains, counts = list[Networks](), {}
    for name, weight, fits in kept:
        n_each = max(round(n_networks * weight / len(fits)), 1)
        chains += joined([fit.networks.thinned(n_each) for fit in fits])
        counts[name] = n_each * len(fits)

    n_read, layers = zip(*map(_shape, chains), strict=True)
    plain = encoding.without_ramps()
    # With next to no noise, a layer's few networks would be as many spikes.
    is_smoothed = len(problem.rows) <= TINY_TABLE and any(chain.front for chain in chains)
    return Outcome(
        plain if max(n_read) <= plain.n_inputs else encoding,
        SampledPosterior(tuple(chains), SMOOTHING * is_smoothed),
        next(filter(None, layers), ()),
        tuple(fit for _, _, fits in kept for fit in fits if fit.chain),
        members=tuple((name, count / sum(counts.values())) for name, count in counts.items()),
    )


def _shape(chain: Networks) -> tuple[int, tuple[int, ...]]:
    """How many inputs it reads, and its hidden layers."""
    if isinstance(chain.front, CosineLayer):
        return len(chain.front.scales), chain.front.readout.shape[1:]
    return chain.model.network.n_inputs, chain.model.network.hidden_layer_sizes


def _sound(problem: Problem, encoding: Encoding, fits: list[Fit]) -> list[Fit]:
    """Those of one member's chains that do not fit far worse than its median chain.

    Such a chain takes part of the signal for noise. Its mode holds next to no posterior mass.
    """
    if len(fits) < 2:
        return fits
    sample = problem.subsample(_CHECKED_ROWS, 0)
    data = sample.encode(encoding)
    each = (sample.log_likelihoods(f.networks.thinned(4).outputs(data.inputs), data) for f in fits)
    totals = np.array([np.median(np.sum(one * data.weights, axis=(1, 2))) for one in each])
    is_stuck = totals < np.median(totals) - _STUCK_DEFICIT * data.weights.sum()
    return [fit for fit, stuck in zip(fits, is_stuck, strict=True) if not stuck]
