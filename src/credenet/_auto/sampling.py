"""The sampling engines: set up the posteriors, run the chains, and pool what they keep.

Ramps are a large gain on tables with steps and a loss on smooth ones. In principle the hierarchical
prior settles that, but in practice a chain stays with the kind of function it starts in. So one
chain of each design runs first, and the other chains are shared out by how well those predict.
"""

import math
import statistics
from dataclasses import replace
from typing import Any

import numpy as np

from credenet._arrays import FloatArray
from credenet._auto.options import Options
from credenet._auto.outcome import ChainRecord, Outcome
from credenet._auto.priors import sampling_prior
from credenet._auto.problem import Problem
from credenet._auto.sampling_plan import (
    Plan,
    chain_lengths,
    gradient_cost,
    is_brief,
    is_worth_compiling,
    plan_sampling,
)
from credenet._auto.stacking import held_out_scores, is_stuck, stacking_share
from credenet._data.encoding import Encoding
from credenet._fitted.posteriors.sampled import Networks, SampledPosterior
from credenet._inference.parallel import Progress
from credenet._inference.sampling.drivers import Chain, drive, run_chains
from credenet._inference.sampling.hmc import sample_hmc
from credenet._inference.sampling.leapfrog import plain_integrator
from credenet._inference.sampling.minibatch import sample_minibatch
from credenet._inference.sampling.state import Draws
from credenet._inference.sampling.target import Target
from credenet._inference.sampling.warm_start import warm_start
from credenet._model.model import Data, Model
from credenet._model.weight_groups import group_weights

_MOST_SCORED_ROWS = 4000
_PILOT_GRADIENTS = 1000
# The stepped design's score flatters it, so a small share counts as none.
_NEGLIGIBLE_SHARE = 0.25
_OVERWHELMING_SHARE = 0.95
# JAX uses an array in place, without a copy, if it starts on such a boundary.
_ALIGNMENT = 64
_ENCODED_AT_ONCE = 2**15


def sample_posterior(problem: Problem, method: str, options: Options) -> Outcome:
    n_numeric = sum(column.kind in ("numeric", "date") for column in problem.schema.columns)
    plan = plan_sampling(method, len(problem.rows.y), n_numeric, options)
    encoding = learn_encoding(problem, options, plan.n_ramps)
    targets = _targets(problem, encoding, plan, options)

    sampler = sample_minibatch if method == "minibatch" else sample_hmc
    tiles_per_step = 1 if method == "minibatch" else targets[0].n_tiles
    costs = [gradient_cost(t.model.network, tiles_per_step * t.tiles.n_rows) for t in targets]
    lengths = chain_lengths(plan, costs, options.effort)
    is_compiled = is_worth_compiling(plan.n_chains * lengths[-1], costs[-1])
    is_hasty = is_brief(lengths[-1], costs[-1])

    def run(designs: list[int], first_index: int) -> list[Draws]:
        chains = [
            Chain(sampler, targets[design], lengths[design], plan.n_kept, (options.seed, index))
            for index, design in enumerate(designs, first_index)
        ]
        n_planned = min(len(chains), plan.n_chains - first_index)
        tick = _scaled(options.progress, n_planned / plan.n_chains)
        return run_chains(chains, is_compiled, options.n_jobs, tick, is_hasty) if chains else []

    if len(targets) == 1:
        designs = [0] * plan.n_chains
        draws = run(designs, 0)
    else:
        pilots = run([0, 1], 0)
        share = _stepped_share(problem, encoding, targets, pilots)
        n_stepped = round(share * plan.n_chains) if share > _NEGLIGIBLE_SHARE else 0
        # Unless it is hopeless, the smooth pilot covers rows on which ramps are overconfident.
        designs = [0] * (share < _OVERWHELMING_SHARE) + [1] * (n_stepped > 0)
        # A lone chain would keep too few networks for a leave-one-out score.
        n_more = max(plan.n_chains - 2, 2 - len(designs))
        others = [int(index < n_stepped - 1) for index in range(n_more)]
        draws = [pilots[design] for design in designs] + run(others, 2)
        designs += others
    sound = _sound_chains(problem, encoding, targets, designs, draws)
    return _pool(problem, encoding, [targets[designs[i]] for i in sound], [draws[i] for i in sound])


def sample_pilot(
    problem: Problem, options: Options, n_rows: int, n_networks: int
) -> tuple[Encoding, Networks]:
    """The last networks of one short chain of a small network, on at most ``n_rows`` rows."""
    encoding = learn_encoding(problem, options, n_ramps=0)
    layers = () if options.is_linear else (16,)
    target = build_target(problem, encoding, layers, "silu", n_rows, options)
    rng = np.random.default_rng(options.seed)
    shortness = np.clip(1000 / len(problem.rows.y), 1, 4)
    n_gradients = int(_PILOT_GRADIENTS * np.clip(options.effort * shortness, 0.3, 4) ** 0.5)
    moves = warm_start(rng, target, n_gradients, lambda share: None)
    states = drive(moves, plain_integrator(target.model, target.tiles))

    networks = Networks(target.model, np.array([state.weights for state in states[-n_networks:]]))
    return encoding, networks


def learn_encoding(problem: Problem, options: Options, n_ramps: int) -> Encoding:
    table, weights = problem.rows.table, problem.rows.weights
    return Encoding.learn(
        problem.schema, table, weights, soften=not options.is_linear, n_ramps=n_ramps, padded=True
    )


def _targets(problem: Problem, encoding: Encoding, plan: Plan, options: Options) -> list[Target]:
    designs = [(encoding.without_ramps(), plan.smooth_layers)]
    if encoding.is_ramp.any():
        designs.append((encoding, plan.stepped_layers))
    return [
        build_target(problem, inputs, layers, plan.activation, plan.rows_per_tile, options)
        for inputs, layers in designs
    ]


def _stepped_share(
    problem: Problem, encoding: Encoding, targets: list[Target], pilots: list[Draws]
) -> float:
    data = problem.subsample(_MOST_SCORED_ROWS, seed=0).encode(encoding, np.float32)
    smooth, stepped = (
        held_out_scores(_log_densities(target, pilot.weights, data))
        for target, pilot in zip(targets, pilots, strict=True)
    )
    return stacking_share(smooth, stepped, data.weights.ravel())


def _sound_chains(
    problem: Problem,
    encoding: Encoding,
    targets: list[Target],
    designs: list[int],
    draws: list[Draws],
) -> list[int]:
    data = problem.subsample(_MOST_SCORED_ROWS // 4, seed=0).encode(encoding, np.float32)
    fits = [
        np.average(
            _log_densities(targets[design], chain.weights[-4:], data), 1, data.weights.ravel()
        )
        for design, chain in zip(designs, draws, strict=True)
    ]
    return np.flatnonzero(~is_stuck(np.median(fits, axis=1), np.array(designs))).tolist()


def _log_densities(target: Target, weights: FloatArray, data: Data) -> FloatArray:
    """Those of each network for each value, (networks, values)."""
    outputs = Networks(target.model, weights).outputs(data.inputs)
    log_densities = target.model.likelihood.log_density(np, outputs, data.targets)
    return np.asarray(log_densities).reshape(len(weights), -1)


def _pool(
    problem: Problem, encoding: Encoding, targets: list[Target], draws: list[Draws]
) -> Outcome:
    # Designs differ in the length of their chains, but each chain is to count the same.
    n_kept = min(len(chain.weights) for chain in draws)
    chains = tuple(
        Networks(Model(target.model.network, problem.likelihood), chain.weights).thinned(n_kept)
        for target, chain in zip(targets, draws, strict=True)
    )
    plain = encoding.without_ramps()
    if all(chain.model.network.n_inputs == plain.n_inputs for chain in chains):
        encoding = plain
    rates = [chain.acceptance for chain in draws if chain.acceptance is not None]
    record = ChainRecord(
        len(chains),
        float(np.mean(rates)) if rates else None,
        sum(chain.n_divergences for chain in draws),
        sum(chain.n_trajectories for chain in draws),
    )
    layers = statistics.mode(chain.model.network.hidden_layer_sizes for chain in chains)
    return Outcome(encoding, SampledPosterior(chains), layers, record)


def _scaled(progress: Progress | None, factor: float) -> Progress:
    return lambda share: progress(share * factor) if progress else None


def build_target(
    problem: Problem,
    encoding: Encoding,
    hidden_layer_sizes: tuple[int, ...],
    activation: str,
    rows_per_tile: int,
    options: Options,
) -> Target:
    model = Model.build(
        _single_precision(problem.likelihood),
        encoding.n_inputs,
        problem.rows.y.shape[1],
        hidden_layer_sizes,
        activation,
        direct_path=True,
    )
    grouping = group_weights(model, encoding.input_columns, encoding.is_ramp, ard=options.ard)
    n_columns = max(len({part.column for part in encoding.parts} - {-1}), 1)
    prior = sampling_prior(model, grouping, n_columns, options.prior_precision)
    return Target(model, prior, _deal(problem, encoding, rows_per_tile, options.seed))


def _single_precision(likelihood: Any) -> Any:
    if hasattr(likelihood, "noise"):
        return replace(likelihood, noise=_single_precision(likelihood.noise))
    arrays = {name: v for name, v in vars(likelihood).items() if isinstance(v, np.ndarray)}
    return replace(likelihood, **{name: v.astype(np.float32) for name, v in arrays.items()})


def _deal(problem: Problem, encoding: Encoding, rows_per_tile: int, seed: int) -> Data:
    """Shuffle and encode the rows, and pad the tiles with rows of no weight.

    The padded size is one of a few per doubling, so that tables of nearly the same length, such
    as the folds of a cross-validation, share their compiled code.
    """
    n_rows = len(problem.rows.y)
    grain = max(2 ** (math.ceil(math.log2(n_rows)) - 4), 64)
    capacity = math.ceil(n_rows / grain) * grain
    n_tiles = max(round(capacity / rows_per_tile), 1)
    length = math.ceil(capacity / n_tiles / 8) * 8
    shapes = (array.shape[:-1] for array in problem.subsample(1, 0).encode(encoding))
    tiles = Data(*(_aligned_zeros((n_tiles, *shape, length)) for shape in shapes))

    order = np.random.default_rng(seed).permutation(n_rows)
    # The padding repeats real rows, on which every likelihood is sure to be finite.
    places = np.arange(n_tiles * length).reshape(length, n_tiles).T
    stride = max(_ENCODED_AT_ONCE // length, 1)
    for first in range(0, n_tiles, stride):
        batch = places[first : first + stride]
        rows = problem.rows.take(order[batch.ravel() % n_rows])
        rows = replace(rows, weights=rows.weights * (batch.ravel() < n_rows))
        data = problem._replace(rows=rows).encode(encoding, np.float32)
        for tile, array in zip(tiles, data, strict=True):
            tile[first : first + stride] = np.reshape(
                np.asarray(array), (-1, *batch.shape)
            ).swapaxes(0, 1)
    return tiles


def _aligned_zeros(shape: tuple[int, ...]) -> FloatArray:
    n_bytes = 4 * math.prod(shape)
    buffer = np.zeros(n_bytes + _ALIGNMENT, np.uint8)
    offset = -buffer.ctypes.data % _ALIGNMENT
    return buffer[offset : offset + n_bytes].view(np.float32).reshape(shape)
