"""From random weights to a network that fits, by dynamics with no acceptance test."""

import numpy as np

from credenet._arrays import FloatArray
from credenet._inference.parallel import Progress
from credenet._inference.sampling.metric import Metric
from credenet._inference.sampling.start import early_gibbs, early_precisions, initial_state
from credenet._inference.sampling.state import LARGEST_STEP, Moves, State, propose
from credenet._inference.sampling.target import Target

_STEPS_PER_TRAJECTORY = 25
_PERSISTENCE = 0.5
_HELD_SHARE = 0.5  # of the trajectories, during which the noise is held constant
_ENERGY_GAIN_PER_WEIGHT = 0.02


def warm_start(
    rng: np.random.Generator, target: Target, n_gradients: int, tick: Progress
) -> Moves[list[State]]:
    """Run short trajectories, each keeping part of the last one's momentum, and list the states.

    The step grows until a trajectory gains too much energy. That one is undone, and the step cut.
    """
    states = [state := initial_state(rng, target)]
    n_rounds = max(n_gradients // _STEPS_PER_TRAJECTORY, 12)
    momentum: FloatArray = np.zeros(len(state.weights))
    persistence = 0.0
    for index in range(n_rounds):
        age = index / (_HELD_SHARE * n_rounds)
        precision = early_precisions(target, state, age)
        if index < 3 or index % 8 == 0:
            metric = Metric.estimate(rng, target, state.weights, precision)
            persistence = 0.0
        else:
            metric = metric.updated(rng, target, state.weights, gain=0.5)

        fresh = rng.normal(size=len(momentum))
        momentum = persistence * momentum + np.sqrt(1 - persistence**2) * fresh
        proposal = yield from propose(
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
