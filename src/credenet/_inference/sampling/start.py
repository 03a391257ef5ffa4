"""How a chain begins: from random weights, and with the noise held constant for a while.

Left free from the start, the noise would explain the rows that are not fitted *yet* as noisy
ones or outliers, and they would stop pulling on the mean.
"""

import numpy as np

from credenet._arrays import BoolArray, FloatArray
from credenet._inference.parallel import Progress
from credenet._inference.sampling.chain import State, Target
from credenet._inference.sampling.metric import Metric
from credenet._inference.sampling.proposal import LARGEST_STEP, propose

# Shares of their prior standard deviation at which weights start.
_OUTPUT_DAMPING = 0.03
_RAMP_DAMPING = 0.22
_HOLDING_FACTOR = 1e4
# Weights that were just let go are still tiny, which says nothing about their proper scale.
_SETTLED_AGE = 1.4

_STEPS_PER_TRAJECTORY = 25
_PERSISTENCE = 0.5
_ENERGY_GAIN_PER_WEIGHT = 0.02


def warm_start(
    rng: np.random.Generator,
    target: Target,
    n_gradients: int,
    tick: Progress = lambda share: None,
    held_share: float = 0.5,
) -> list[State]:
    """Run short trajectories, each keeping part of the last one's momentum, and list the states.

    The step grows until a trajectory gains too much energy. That one is undone, and the step cut.
    For the first ``held_share`` of them the noise is held constant, and the precisions too.
    """
    states = [state := initial_state(rng, target)]
    n_rounds = max(n_gradients // _STEPS_PER_TRAJECTORY, 12)
    momentum: FloatArray = np.zeros(len(state.weights))
    persistence = 0.0
    for index in range(n_rounds):
        age = index / (held_share * n_rounds)
        precision = early_precisions(target, state, age)
        if index < 3 or index % 8 == 0:
            metric = Metric.estimate(rng, target.kernel, state.weights, precision)
            persistence = 0.0
        elif index % 2 == 0:
            metric = metric.updated(rng, state.weights, gain=0.7)

        fresh = rng.normal(size=len(momentum))
        momentum = persistence * momentum + np.sqrt(1 - persistence**2) * fresh
        proposal = propose(
            target,
            state.weights,
            momentum,
            precision,
            metric,
            state.step_size,
            _STEPS_PER_TRAJECTORY,
        )
        if proposal.energy_change < 5 + _ENERGY_GAIN_PER_WEIGHT * len(momentum):
            momentum, persistence = proposal.momentum, _PERSISTENCE
            state = State(
                proposal.weights, state.precisions, min(state.step_size * 1.1, LARGEST_STEP)
            )
        else:
            persistence = 0.0
            state = state._replace(step_size=state.step_size * 0.6)
        states.append(state := early_gibbs(rng, target, state, age))
        tick(1 / n_rounds)
    return states


def initial_state(rng: np.random.Generator, target: Target) -> State:
    """Hidden units drawn from the prior, with faint ramps, under outputs that are almost flat."""
    grouping, precisions = target.prior.grouping, target.prior.start()
    damping = [
        _OUTPUT_DAMPING if group.role else _RAMP_DAMPING if group.kind == "ramp" else 1.0
        for group in grouping.groups
    ]
    std = np.where(_is_noise(target), 0, damping) * np.minimum(precisions.of_group**-0.5, 1.5)
    return State(rng.normal(scale=std[grouping.of_weight]).astype(np.float32), precisions, 0.1)


def early_precisions(target: Target, state: State, age: float) -> FloatArray:
    """Each weight's prior precision. The noise is held until ``age`` reaches 1."""
    factors = np.where(_is_noise(target) & (age < 1), _HOLDING_FACTOR, 1.0)
    precisions = state.precisions._replace(of_group=state.precisions.of_group * factors)
    return target.weight_precisions(precisions)


def early_gibbs(rng: np.random.Generator, target: Target, state: State, age: float) -> State:
    """Draw those precisions whose weights have had the time to find their size."""
    if age < 1:
        return state
    drawn = target.prior.gibbs(rng, state.weights, state.precisions)
    if age < _SETTLED_AGE:
        kept = np.where(_is_noise(target), state.precisions.of_group, drawn.of_group)
        drawn = drawn._replace(of_group=kept)
    return state._replace(precisions=drawn)


def _is_noise(target: Target) -> BoolArray:
    """Which groups vary the noise by row or fatten its tails. Its overall size is never held."""
    return np.array(
        [
            group.role == "tail" or (group.role in ("scale", "skew") and group.kind != "intercept")
            for group in target.prior.grouping.groups
        ]
    )
