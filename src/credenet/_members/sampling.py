"""Members that are sampled: a network, its prior, and the chains that draw from its posterior."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from credenet._arrays import FloatArray, IntArray
from credenet._data.encoding import Encoding
from credenet._data.encoding_parts import Scaled
from credenet._data.inputs import Inputs
from credenet._fitted.posteriors.sampled import Networks
from credenet._inference.compiled.model import CompiledModel
from credenet._inference.parallel import Progress
from credenet._inference.sampling.chain import Chain, Target, admit_rows, draw, warm_up
from credenet._inference.sampling.hmc import HMC
from credenet._inference.sampling.minibatch import Minibatch
from credenet._members.groups import for_new_groups, with_group_effects
from credenet._members.member import Fit, Job
from credenet._members.monotone import monotone_prior
from credenet._members.priors import sampling_prior
from credenet._model.model import Model
from credenet._model.weight_groups import group_weights
from credenet._problem.options import Options
from credenet._problem.problem import Problem

_N_COMPONENTS, _LEAST_EXPLAINED = 15, 0.95
_MOST_COMPONENT_CELLS = 5_000_000


class Design(NamedTuple):
    """What a network reads, and its layers. A ``projection`` has shape (components, inputs)."""

    encoding: Encoding
    layers: tuple[int, ...]
    projection: FloatArray | None = None


@dataclass(frozen=True)
class Sampled:
    """The ``target`` has the problem's ``rows`` in random order, since a batch is a run of rows."""

    name: str
    prior: float
    design: Design
    sampler: HMC | Minibatch
    target: Target
    rows: IntArray
    problem: Problem

    is_sampled = True

    def fit(self, job: Job, tick: Progress) -> Fit:
        """Warm a chain up without a fold, or else draw from the posterior given all the rows."""
        sampler = replace(self.sampler, n_gradients=job.depth * self.sampler.n_gradients)
        chain, target, seen = job.chain or Chain(sampler, job.seed), self.target, self.problem
        if job.fold is None:
            share = 0.0 if job.chain else 0.5
            if job.chain and not chain.energy_changes:
                chain = admit_rows(chain, target)
            chain = warm_up(chain, target, lambda done: tick(share * done))
            chain = draw(chain, target, job.n_networks, lambda d: tick((1 - share) * d), job.length)
        else:
            if seen.rows.groups is not None:  # Nothing else needs a copy of the rows.
                seen = seen._replace(rows=seen.rows.take(job.fold == 0))
            kept = (1 - job.fold[self.rows]).astype(np.float32)
            # Zero weights save a copy of a long table, whose batches cost the same either way.
            compiled = target.compiled.reweighted(kept)
            if self.sampler.is_exact:
                compiled = compiled.take(np.flatnonzero(kept))
            chain = warm_up(chain, target._replace(compiled=compiled), tick, job.length)
        networks = Networks(target.compiled.model, chain.networks[-job.n_networks :])
        if self.design.projection is not None:
            networks = _reading_inputs(networks, self.design.projection)
        networks = for_new_groups(networks, self.design.encoding, seen, job.seed[-1])
        return Fit(networks, chain)


def learn_encoding(problem: Problem, options: Options, n_ramps: int) -> Encoding:
    rows, soften = problem.rows, not options.is_linear
    encoding = Encoding.learn(
        problem.schema, rows.table, rows.weights, soften=soften, n_ramps=n_ramps, targets=rows.y
    )
    return with_group_effects(encoding, problem, options)


def build_target(problem: Problem, design: Design, options: Options) -> Target:
    encoding, layers, projection = design
    data = problem.encode(encoding, np.float32, sparse=True).take(row_order(problem, options))
    if projection is not None:  # Each component then counts as a column.
        places, components = np.arange(len(projection)), projection @ data.inputs
        data = data._replace(inputs=Inputs(places, components.astype(np.float32), ()))
        encoding = Encoding(tuple(Scaled(place, 0.0, 1.0, False) for place in places.tolist()))
    shape = encoding.n_inputs, len(data.weights), layers
    activation = options.activation or ("tanh" if options.monotonic else "silu")  # SiLU dips.
    model = Model.build(problem.likelihood, *shape, activation, direct_path=True)
    grouping = group_weights(model, encoding.input_columns, encoding.is_ramp, ard=options.ard)
    is_steep = bool(options.monotonic)  # A gentle tanh is straight, and could not bend.
    prior = sampling_prior(model, grouping, encoding.n_columns, options.prior_precision, is_steep)
    return Target(monotone_prior(prior, model, encoding, options), CompiledModel(model, data))


def row_order(problem: Problem, options: Options) -> IntArray:
    return np.random.default_rng(options.seed).permutation(len(problem.rows))


def principal_components(problem: Problem, plain: Encoding, options: Options) -> FloatArray | None:
    """The projection on the first few, whitened, if they hold nearly all of many inputs."""
    is_free = options.is_open and problem.rows.groups is None and not options.monotonic
    if not is_free or min(plain.n_inputs, len(problem.rows)) < 2 * _N_COMPONENTS:
        return None
    sample = problem.subsample(max(_MOST_COMPONENT_CELLS // plain.n_inputs, 100), options.seed)
    inputs = np.asarray(plain.encode(sample.rows.table))
    directions, sizes, _ = randomized_svd(inputs, _N_COMPONENTS, random_state=0)
    if sizes @ sizes <= _LEAST_EXPLAINED * np.sum(inputs**2):
        return None
    is_real = sizes > 1e-4 * sizes[0]  # Single precision would lose the rest.
    return np.asarray((directions[:, is_real] / sizes[is_real]).T * inputs.shape[1] ** 0.5)


def _reading_inputs(networks: Networks, projection: FloatArray) -> Networks:
    """The same functions, with the projection multiplied into the weights that read it."""
    old, pieces = networks.model.network, []
    for block, matrix in zip(old.blocks, old.matrices(networks.weights), strict=True):
        if block.reads_inputs:
            read, biases = np.split(matrix, [old.n_inputs], axis=2)
            matrix = np.concatenate([read @ projection, biases], axis=2)
        pieces.append(matrix.reshape(len(matrix), -1))
    model = replace(networks.model, network=replace(old, n_inputs=projection.shape[1]))
    return Networks(model, np.hstack(pieces, dtype=np.float32))
