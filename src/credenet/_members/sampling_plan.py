"""The size of the networks and of the computation, chosen from the size of the table alone.

Nothing here looks at a clock or at the machine, so the work done is the same everywhere.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from credenet._inference.sampling.chain import Target
from credenet._inference.sampling.hmc import HMC
from credenet._inference.sampling.minibatch import Minibatch
from credenet._problem.options import Options

_SMALL: tuple[int, ...] = (16, 16)
_LARGE: tuple[int, ...] = (32, 32)
_LONG_TABLE = 2500  # rows
_FEWEST_ROWS_FOR_RAMPS = 40
_FEWEST_RAMPS = 3  # for a column, as long as the ramps do not outnumber the rows
_HMC_GRADIENTS = 3600
_TRIAL_SHARE = 0.72  # of those, if there are several members
_ROUNDS = (0.5, 1.0)
_MINIBATCH_GRADIENTS = 20_000  # at 20,000 rows, and growing with the root of the rows
_BATCH_ROWS = 256
_MOST_LENGTHENING = 1.75  # of a cheaper design's chains
_LINEAR_RIVAL_SHARE = 0.3  # of a network's gradients

# Rough costs, in floating-point operations at the pace of a matrix product.
_STEP_OVERHEAD = 1e6
_LOOKUP_COST = 20  # for each unit
_LANES = 8
_MOST_PER_CHAIN = 1.5e12


class Plan(NamedTuple):
    """A ``smooth`` network's layers read the plain inputs, and a ``stepped`` one's ramps too."""

    smooth: tuple[int, ...]
    stepped: tuple[int, ...]
    n_ramps: int  # the most for one column
    n_chains: int  # of a lone member. A stack shares out as many draws as these would make.
    n_folds: int
    n_gradients: float  # for one chain of the costliest design
    n_kept: int  # from one chain
    lengths: tuple[float, ...]  # of a stack's rounds of draws, as multiples of the planned draws


def plan_sampling(n_rows: int, n_numeric: int, options: Options) -> Plan:
    is_minibatch, is_long = options.method == "minibatch", n_rows > _LONG_TABLE
    if options.hidden_layer_sizes is None:
        smooth = _LARGE if is_long else _SMALL
        stepped = _LARGE if is_long and is_minibatch else _SMALL
    else:
        smooth = stepped = options.hidden_layer_sizes

    # Effort buys both more chains and longer ones, in pairs to keep two cores busy.
    usual_pairs = 2 if is_minibatch else 3
    n_pairs = max(round(usual_pairs * options.effort**0.4), 1)
    if is_minibatch:
        usual_length, n_kept = _MINIBATCH_GRADIENTS * np.clip(n_rows / 20_000, 0.25, 8) ** 0.5, 16
    else:
        usual_length, n_kept = _HMC_GRADIENTS, max(32, 96 // n_pairs)
    n_gradients = usual_length * options.effort * usual_pairs / n_pairs
    n_folds = 2 * max(round(2 * n_pairs / 3), 1)
    n_ramps = _count_ramps(n_rows, n_numeric, options)
    return Plan(
        smooth,
        stepped,
        n_ramps,
        2 * n_pairs,
        n_folds,
        n_gradients,
        n_kept,
        (1.0,) if is_minibatch else _ROUNDS,
    )


def _count_ramps(n_rows: int, n_numeric: int, options: Options) -> int:
    # A fixed prior could not shrink ramps that are of no use.
    if options.is_linear or options.prior_precision is not None or n_rows < _FEWEST_ROWS_FOR_RAMPS:
        return 0
    most_per_column, most_in_all = (32, 320) if n_rows > _LONG_TABLE else (16, 200)
    fewest = min(_FEWEST_RAMPS, n_rows // max(n_numeric, 1))
    return int(np.clip(most_in_all // max(n_numeric, 1), fewest, most_per_column))


def plan_samplers(
    plan: Plan, targets: list[Target], options: Options, is_stack: bool
) -> list[HMC | Minibatch]:
    """A sampler for each target, such that the chains of all networks take about equally long."""
    is_hmc, samplers = options.method == "hmc", list[HMC | Minibatch]()
    costs = [
        _gradient_cost(one, one.compiled.data.n_rows if is_hmc else _BATCH_ROWS) for one in targets
    ]
    budget = min(plan.n_gradients * max(costs), _MOST_PER_CHAIN * options.effort**0.6)
    for target, cost in zip(targets, costs, strict=True):
        is_rival = not (options.is_linear or target.compiled.model.network.hidden_layer_sizes)
        most = plan.n_gradients * (_LINEAR_RIVAL_SHARE if is_rival else _MOST_LENGTHENING)
        length = int(min(budget / cost, most) * (_TRIAL_SHARE if is_hmc and is_stack else 1))
        has_ramps = any(group.kind == "ramp" for group in target.prior.grouping.groups)
        samplers.append(HMC(length) if is_hmc else Minibatch(length, _BATCH_ROWS, has_ramps))
    return samplers


def _gradient_cost(target: Target, n_rows: int) -> float:
    """Roughly what one step of a trajectory costs on this many rows."""
    network, inputs = target.compiled.model.network, target.compiled.data.inputs
    widths = (*network.hidden_layer_sizes, network.n_outputs)
    n_readers = widths[0] + _LANES * -(-network.n_outputs // _LANES) * network.has_direct_path
    per_row = (4 * len(inputs.dense) + _LOOKUP_COST * len(inputs.lookups)) * n_readers
    per_row += 70 * sum(widths) + sum(6 * fan_in * fan_out for fan_in, fan_out in pairwise(widths))
    change_of_basis = 2 * min(network.n_inputs, 600) ** 2 * n_readers
    return _STEP_OVERHEAD + n_rows * per_row + change_of_basis + 150 * network.n_weights
