"""The sampling engines: set up the posteriors, run the chains, and pool what they keep.

Ramps are a large gain on tables with steps and a loss on smooth ones. In principle the hierarchical
prior settles that, but in practice a chain stays with the kind of function it starts in. So one
chain of each design runs first, and the other chains are shared out by how well those predict.
"""

import functools
import statistics

import numpy as np
from scipy.special import logsumexp

from credenet._arrays import BoolArray, FloatArray, IntArray, single_threaded_blas
from credenet._auto.groups import for_new_groups, with_group_effects
from credenet._auto.monotone import monotone_prior
from credenet._auto.options import Options
from credenet._auto.outcome import ChainRecord, Outcome
from credenet._auto.priors import sampling_prior
from credenet._auto.problem import Problem
from credenet._auto.sampling_plan import (
    Plan,
    chain_lengths,
    gradient_cost,
    plan_sampling,
)
from credenet._auto.stacking import held_out_scores, is_stuck, stacking_share
from credenet._auto.wide_design import WideDesign, suits_wide_design
from credenet._data.encoding import Encoding
from credenet._fitted.posteriors.sampled import Networks, SampledPosterior
from credenet._inference import parallel
from credenet._inference.compiled.model import CompiledModel
from credenet._inference.sampling.chain import Chain, Target
from credenet._inference.sampling.hmc import HMC
from credenet._inference.sampling.minibatch import Minibatch
from credenet._inference.sampling.stages import draw, warm_up
from credenet._inference.sampling.start import count_start, warm_start
from credenet._model.model import Model
from credenet._model.weight_groups import group_weights

_MOST_SCORED_ROWS = 4000
_PILOT_GRADIENTS = 1000
_SMOOTHING = 0.25
_REFIT_SHARE = 0.5  # of a chain's length, for each fold of a tiny table
# The stepped design's score flatters it, so a small share counts as none.
_NEGLIGIBLE_SHARE = 0.25
_OVERWHELMING_SHARE = 0.95


def sample_posterior(problem: Problem, method: str, options: Options) -> Outcome:
    n_numeric = sum(column.kind in ("numeric", "date") for column in problem.schema.columns)
    plan = plan_sampling(method, len(problem.rows.y), n_numeric, options)
    encoding = learn_encoding(problem, options, plan.n_ramps)
    targets = _targets(problem, encoding, plan, options)

    costs = [
        gradient_cost(t.compiled.model.network, t.compiled.data.inputs, plan.rows_per_step)
        for t in targets
    ]
    lengths = chain_lengths(plan, costs, options.effort)
    samplers = [HMC(n) if method == "hmc" else Minibatch(n, plan.rows_per_step) for n in lengths]
    shared = parallel.share(targets)

    def run(designs: list[int], first_index: int) -> list[Chain]:
        chains = [
            (Chain(samplers[design], (options.seed, index)), design)
            for index, design in enumerate(designs, first_index)
        ]
        n_planned = min(len(chains), plan.n_chains - first_index)
        tick = _scaled(options.progress, n_planned / plan.n_chains)
        task = functools.partial(_run_chain, chains, plan.n_kept)
        return parallel.run_tasks(task, len(chains), options.n_jobs, tick, shared) if chains else []

    if len(targets) == 1:
        designs = [0] * plan.n_chains
        draws = run(designs, 0)
    else:
        pilots = run([0, 1], 0)
        share = _stepped_share(targets, pilots)
        n_stepped = round(share * plan.n_chains) if share > _NEGLIGIBLE_SHARE else 0
        # Unless it is hopeless, the smooth pilot covers rows on which ramps are overconfident.
        designs = [0] * (share < _OVERWHELMING_SHARE) + [1] * (n_stepped > 0)
        # A lone chain would keep too few networks for a leave-one-out score.
        n_more = max(plan.n_chains - 2, 2 - len(designs))
        others = [int(index < n_stepped - 1) for index in range(n_more)]
        draws = [pilots[design] for design in designs] + run(others, 2)
        designs += others
    sound = _sound_chains(targets, designs, draws)
    kept = [targets[designs[i]] for i in sound]
    outcome = _pool(problem, encoding, kept, [draws[i] for i in sound])
    may_be_wide = method == "hmc" and not options.monotonic
    if may_be_wide and suits_wide_design(problem, encoding.without_ramps(), options):
        rival = statistics.mode(designs)
        chain = Chain(HMC(int(_REFIT_SHARE * lengths[rival])), (options.seed,))
        return _with_wide_design(problem, outcome, targets[rival], chain, options)
    return outcome


def _run_chain(
    chains: list[tuple[Chain, int]],
    n_kept: int,
    index: int,
    tick: parallel.Progress,
    targets: list[Target],
) -> Chain:
    (chain, place), half = chains[index], _scaled(tick, 0.5)
    return draw(warm_up(chain, targets[place], half), targets[place], n_kept, half)


def sample_pilot(
    problem: Problem, options: Options, n_rows: int, n_networks: int
) -> tuple[Encoding, Networks]:
    """The last networks of one short chain of a small network, on at most ``n_rows`` rows."""
    encoding = learn_encoding(problem, options, n_ramps=0)
    layers = () if options.is_linear else (16,)
    target = build_target(problem, encoding, layers, "silu", options)
    rng = np.random.default_rng(options.seed)
    shortness = np.clip(1000 / len(problem.rows.y), 1, 4)
    n_gradients = int(_PILOT_GRADIENTS * np.clip(options.effort * shortness, 0.3, 4) ** 0.5)
    with np.errstate(all="ignore"), single_threaded_blas():
        chain = Chain(HMC(n_gradients), (options.seed,))
        steps = list(warm_start(rng, target, chain, count_start(n_gradients)))
    weights = np.array([step.position.weights for step in steps[-n_networks:]])
    return encoding, Networks(target.compiled.model, weights)


def learn_encoding(problem: Problem, options: Options, n_ramps: int) -> Encoding:
    table, weights = problem.rows.table, problem.rows.weights
    encoding = Encoding.learn(
        problem.schema, table, weights, soften=not options.is_linear, n_ramps=n_ramps
    )
    return with_group_effects(encoding, problem, options)


def build_target(
    problem: Problem, encoding: Encoding, layers: tuple[int, ...], activation: str, options: Options
) -> Target:
    n_rows, n_targets = problem.rows.y.shape
    model = Model.build(
        problem.likelihood, encoding.n_inputs, n_targets, layers, activation, direct_path=True
    )
    grouping = group_weights(model, encoding.input_columns, encoding.is_ramp, ard=options.ard)
    prior = sampling_prior(model, grouping, encoding.n_columns, options.prior_precision)
    prior = monotone_prior(prior, model, encoding, options)
    order = _row_order(n_rows, options.seed)
    compiled = CompiledModel(model, problem.encode(encoding, np.float32, sparse=True).take(order))
    return Target(prior, compiled)


def _targets(problem: Problem, encoding: Encoding, plan: Plan, options: Options) -> list[Target]:
    designs = [(encoding.without_ramps(), plan.smooth_layers)]
    if encoding.is_ramp.any():
        designs.append((encoding, plan.stepped_layers))
    return [build_target(problem, *design, plan.activation, options) for design in designs]


def _with_wide_design(
    problem: Problem, outcome: Outcome, rival: Target, chain: Chain, options: Options
) -> Outcome:
    """Give the wide design its share of the chains' places."""
    model, data = rival.compiled.model, rival.compiled.data
    order = _row_order(data.n_rows, options.seed)

    def refit(masks: list[BoolArray]) -> FloatArray:
        rests = (data._replace(weights=data.weights * ~mask[order]) for mask in masks)
        kernels = [CompiledModel(model, rest) for rest in rests]
        targets = [Target(rival.prior, compiled) for compiled in kernels]
        chains = [(chain._replace(seed=(*chain.seed, i, 1)), i) for i in range(len(masks))]
        scores = np.zeros(data.weights.shape)
        task = functools.partial(_run_chain, chains, 32)
        all_draws = parallel.run_tasks(task, len(masks), options.n_jobs, None, targets)
        for mask, draws in zip(masks, all_draws, strict=True):
            each = _log_densities(rival.compiled, draws.networks)
            pooled = logsumexp(each, axis=0, b=1 / len(each)).reshape(scores.shape)
            scores[:, mask] = pooled[:, np.argsort(order)][:, mask]
        return scores

    assert isinstance(outcome.posterior, SampledPosterior)
    wide, chains = (
        WideDesign(problem, outcome.encoding.without_ramps(), options.seed),
        outcome.posterior.chains,
    )
    n_wide = round(wide.share(refit) * len(chains))
    chains = chains[n_wide:] + tuple(wide.networks(len(one.weights)) for one in chains[:n_wide])
    return outcome._replace(
        posterior=SampledPosterior(chains, _SMOOTHING), hidden_layer_sizes=_layers(chains)
    )


def _row_order(n_rows: int, seed: int) -> IntArray:
    """Minibatches are made of runs of rows, which must therefore be in random order."""
    return np.random.default_rng(seed).permutation(n_rows)


def _layers(chains: tuple[Networks, ...]) -> tuple[int, ...]:
    return statistics.mode(chain.model.network.hidden_layer_sizes for chain in chains)


def _stepped_share(targets: list[Target], pilots: list[Chain]) -> float:
    kernels = [_scored_rows(target, _MOST_SCORED_ROWS) for target in targets]
    smooth, stepped = (
        held_out_scores(_log_densities(compiled, pilot.networks))
        for compiled, pilot in zip(kernels, pilots, strict=True)
    )
    # The weights were scaled up to stand for all the rows, but only these have been seen.
    seen = kernels[0].data.n_rows / targets[0].compiled.data.n_rows
    return stacking_share(smooth, stepped, seen * kernels[0].data.weights.ravel())


def _sound_chains(targets: list[Target], designs: list[int], draws: list[Chain]) -> list[int]:
    kernels = [_scored_rows(target, _MOST_SCORED_ROWS // 4) for target in targets]
    fits = [
        [-kernels[design].error(weights) for weights in chain.networks[-4:]]
        for design, chain in zip(designs, draws, strict=True)
    ]
    per_value = np.array([np.median(fit) for fit in fits]) / kernels[0].data.weights.sum()
    return np.flatnonzero(~is_stuck(per_value, np.array(designs))).tolist()


def _scored_rows(target: Target, n_rows: int) -> CompiledModel:
    """The same rows for every design."""
    return target.compiled.sample(np.random.default_rng(0), n_rows)


def _log_densities(compiled: CompiledModel, networks: FloatArray) -> FloatArray:
    """Those of each network for each value, (networks, values)."""
    outputs = np.stack([compiled.outputs(weights) for weights in networks], axis=1)
    log_densities = compiled.model.likelihood.log_density(np, outputs, compiled.data.targets)
    return np.asarray(log_densities).reshape(len(networks), -1)


def _pool(
    problem: Problem, encoding: Encoding, targets: list[Target], draws: list[Chain]
) -> Outcome:
    # Designs differ in the length of their chains, but each chain is to count the same.
    n_kept = min(len(chain.networks) for chain in draws)
    chains = tuple(
        Networks(Model(target.compiled.model.network, problem.likelihood), chain.networks).thinned(
            n_kept
        )
        for target, chain in zip(targets, draws, strict=True)
    )
    plain = encoding.without_ramps()
    if all(chain.model.network.n_inputs == plain.n_inputs for chain in chains):
        encoding = plain
    chains = tuple(for_new_groups(one, encoding, problem, at) for at, one in enumerate(chains))
    encoding = encoding.without_groups()
    rates = [chain.acceptance for chain in draws if chain.acceptance is not None]
    record = ChainRecord(
        len(chains),
        float(np.mean(rates)) if rates else None,
        sum(chain.n_divergences for chain in draws),
        sum(len(chain.energy_changes) for chain in draws),
    )
    return Outcome(encoding, SampledPosterior(chains), _layers(chains), record)


def _scaled(progress: parallel.Progress | None, factor: float) -> parallel.Progress:
    return lambda share: progress(share * factor) if progress else None
