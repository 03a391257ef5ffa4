"""The size of the networks and of the computation, chosen from the size of the table alone.

Nothing here looks at a clock or at the machine, so the work done is the same everywhere.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from credenet._auto.options import Options
from credenet._data.inputs import Inputs
from credenet._model.network import Network

_NARROW: tuple[int, ...] = (16, 16)
_WIDE: tuple[int, ...] = (32, 32)
_LONG_TABLE = 2500  # rows
_FEWEST_ROWS_FOR_RAMPS = 40
_FEWEST_RAMPS = 3  # for a column, as long as the ramps do not outnumber the rows
_HMC_GRADIENTS = 3600
_MINIBATCH_GRADIENTS = 20_000  # at 20,000 rows, and growing with the root of the rows
_MOST_LENGTHENING = 1.75  # of the cheaper design's chains

# Rough costs, in floating-point operations at the pace of a matrix product.
_STEP_OVERHEAD = 1e6
_LOOKUP_COST = 20  # for each unit
_LANES = 8
_MOST_PER_CHAIN = 1.5e12


class Plan(NamedTuple):
    """Of the two designs, ``smooth`` networks read plain inputs and ``stepped`` ones ramps too."""

    smooth_layers: tuple[int, ...]
    stepped_layers: tuple[int, ...]
    activation: str
    n_ramps: int  # the most for one column
    n_chains: int
    n_gradients: float  # for one chain of the costlier design
    n_kept: int  # from one chain
    rows_per_step: int


def plan_sampling(method: str, n_rows: int, n_numeric: int, options: Options) -> Plan:
    is_minibatch, is_long = method == "minibatch", n_rows > _LONG_TABLE
    if options.hidden_layer_sizes is None:
        smooth = _WIDE if is_long else _NARROW
        stepped = _WIDE if is_long and is_minibatch else _NARROW
    else:
        smooth = stepped = options.hidden_layer_sizes

    # Effort buys both more chains and longer ones, in pairs to keep two cores busy.
    usual_pairs = 2 if is_minibatch else 3
    n_pairs = max(round(usual_pairs * options.effort**0.4), 1)
    if is_minibatch:
        usual_length = _MINIBATCH_GRADIENTS * np.clip(n_rows / 20_000, 0.25, 16) ** 0.5
        n_kept, rows_per_step = 16, 256 if n_rows < 200_000 else 512
    else:
        usual_length, n_kept, rows_per_step = _HMC_GRADIENTS, max(32, 96 // n_pairs), n_rows
    return Plan(
        smooth,
        stepped,
        options.activation or "silu",
        _count_ramps(n_rows, n_numeric, options),
        2 * n_pairs,
        usual_length * options.effort * usual_pairs / n_pairs,
        n_kept,
        rows_per_step,
    )


def _count_ramps(n_rows: int, n_numeric: int, options: Options) -> int:
    # A fixed prior could not shrink ramps that are of no use.
    if options.is_linear or options.prior_precision is not None or n_rows < _FEWEST_ROWS_FOR_RAMPS:
        return 0
    most_per_column, most_in_all = (32, 320) if n_rows > _LONG_TABLE else (16, 200)
    fewest = min(_FEWEST_RAMPS, n_rows // max(n_numeric, 1))
    return int(np.clip(most_in_all // max(n_numeric, 1), fewest, most_per_column))


def gradient_cost(network: Network, inputs: Inputs, n_rows: int) -> float:
    """Roughly what one step of a trajectory costs on this many rows."""
    widths = (*network.hidden_layer_sizes, network.n_outputs)
    n_readers = widths[0] + _LANES * -(-network.n_outputs // _LANES) * network.has_direct_path
    per_row = (4 * len(inputs.dense) + _LOOKUP_COST * len(inputs.lookups)) * n_readers
    per_row += 70 * sum(widths) + sum(6 * fan_in * fan_out for fan_in, fan_out in pairwise(widths))
    change_of_basis = 4 * min(network.n_inputs, 600) ** 2 * n_readers
    return _STEP_OVERHEAD + n_rows * per_row + change_of_basis + 150 * network.n_weights


def chain_lengths(plan: Plan, costs: list[float], effort: float) -> list[int]:
    """Each design's number of gradients, such that all chains take about equally long."""
    budget = min(plan.n_gradients * max(costs), _MOST_PER_CHAIN * effort**0.6)
    return [int(min(budget / cost, _MOST_LENGTHENING * plan.n_gradients)) for cost in costs]
