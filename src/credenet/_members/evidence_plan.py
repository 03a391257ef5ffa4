"""Which networks the evidence engine trains, and for how long."""

import itertools
from typing import NamedTuple

import numpy as np

from credenet._errors import Notice, TooManyWeightsError, argument
from credenet._inference.evidence.training import Schedule, build_model
from credenet._model.likelihoods import Likelihood
from credenet._model.model import Data, Model
from credenet._model.network import Network
from credenet._problem.options import Options

MOST_WEIGHTS = 3000
"""The curvature is a full matrix: memory grows as the square of this, and time as the cube."""

# The automatic width keeps within these, as far as two units allow. Work counts multiplications.
_WIDEST = 24
_USUAL_WEIGHTS = 400
_STEP_WORK = 5e9
# Beyond these, one start takes fewer steps, and the committee has fewer starts.
_START_WORK = 8e9
_TOTAL_WORK = 2e11
_USE_A_SAMPLER = Notice.of(
    "Use ",
    argument("method", "hmc"),
    " or ",
    argument("method", "minibatch"),
    ", or fewer hidden units or columns.",
)


class Recipe(NamedTuple):
    """One way to start. The first two fields give way to the user's own choices."""

    activation: str
    width_share: float
    looseness: float


# Unlike networks err in unlike ways, so their average gains more than that of mere restarts. A
# tight first prior can shrink a faint curve into a line for good, and a loose one can get stuck
# fitting noise; the evidence then tells which happened.
_RECIPES = (
    Recipe("silu", 1.0, 0.4),
    Recipe("tanh", 1.0, 2.0),
    Recipe("tanh", 0.7, 1.0),
    Recipe("silu", 0.4, 2.0),
    Recipe("tanh", 0.4, 3.0),
    Recipe("silu", 0.4, 1.0),
)


class Start(NamedTuple):
    model: Model
    looseness: float  # how many times wider than usual the first prior is
    schedule: Schedule


def plan_starts(likelihood: Likelihood, data: Data, options: Options) -> list[Start]:
    """Plan the committee, with the costliest starts first."""
    sizes = options.hidden_layer_sizes
    if sizes is None:
        sizes = (_affordable_width(likelihood, data),)
    largest = build_model(likelihood, data, sizes, "tanh")
    refuse_too_many_weights(largest.network)
    if options.is_linear:
        return [Start(largest, 1.0, linear_schedule(largest, data))]

    # Effort is split evenly between more starts and longer ones.
    factor = options.effort**0.5
    starts: list[Start] = []
    work = 0.0
    for recipe in itertools.cycle(_RECIPES):
        width = max(round(recipe.width_share * sizes[0]), 2)
        layers = options.hidden_layer_sizes or (width,)
        model = build_model(likelihood, data, layers, options.activation or recipe.activation)
        n_steps = max(round(factor * np.clip(_START_WORK / step_work(model, data), 100, 250)), 30)
        schedule = Schedule(n_steps, n_settling=12, interval=3, tolerance=3e-3)
        starts.append(Start(model, recipe.looseness, schedule))
        work += n_steps * step_work(model, data)
        is_spent = work > _TOTAL_WORK * options.effort and len(starts) % 2 == 0
        if is_spent or len(starts) >= round(factor * len(_RECIPES)):
            break
    return sorted(starts, key=lambda start: -start.model.network.n_weights)


def linear_schedule(model: Model, data: Data, tolerance: float = 1e-6) -> Schedule:
    """Without hidden units the weights have one mode, and there is nothing to wait for."""
    n_steps = int(np.clip(_START_WORK / step_work(model, data), 40, 200))
    return Schedule(n_steps, n_settling=0, interval=1, tolerance=tolerance)


def step_work(model: Model, data: Data) -> float:
    """The multiplications that it takes to sum the curvature and to factorise it."""
    n_weights = model.network.n_weights
    return float(n_weights**2 * (data.n_rows * model.network.n_outputs + n_weights))


def refuse_too_many_weights(
    network: Network,
    remedy: str | Notice = _USE_A_SAMPLER,
) -> None:
    if network.n_weights > MOST_WEIGHTS:
        layers = (network.n_inputs, *network.hidden_layer_sizes, network.n_outputs)
        raise TooManyWeightsError(
            f"The evidence method takes at most {MOST_WEIGHTS:,} weights, and this "
            f"{'-'.join(map(str, layers))} network has {network.n_weights:,}. ",
            remedy,
        )


def _affordable_width(likelihood: Likelihood, data: Data) -> int:
    """The root of the number of measured values, or less if that would be slow or crowded."""
    n_values = np.count_nonzero(data.weights)
    widest = int(min(np.sqrt(n_values), _WIDEST))
    usual_weights = min(_USUAL_WEIGHTS, 1.5 * n_values)
    for width in range(widest, 2, -1):
        model = build_model(likelihood, data, (width,), "tanh")
        n_weights = model.network.n_weights
        # Fewer units than outputs would be a bottleneck that a linear model does not have.
        if width <= model.network.n_outputs and n_weights <= MOST_WEIGHTS / 3:
            return width
        if n_weights <= usual_weights and step_work(model, data) <= _STEP_WORK:
            return width
    return 2
