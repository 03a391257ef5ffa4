"""A fitted model: all that a fit leaves behind, and all that a model file holds.

It predicts by itself. The estimators, the command, the report and the plots all go through it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from credenet._arrays import FloatArray, IntArray
from credenet._data.encoding import Encoding
from credenet._data.encoding_parts import Scaled
from credenet._data.groups import GROUPS, number_labels
from credenet._data.schema import Schema, doubt_spellings
from credenet._data.targets import Targets
from credenet._errors import CredenetError, Notice
from credenet._fitted.diagnostics import Diagnostics, Evidence, LeaveOneOut
from credenet._fitted.distributions.classification import ClassDistribution
from credenet._fitted.distributions.regression import RegressionDistribution
from credenet._fitted.extrapolation import Extrapolation
from credenet._fitted.follow_up import FollowUp
from credenet._fitted.groups import GroupSummary, LevelSummary
from credenet._fitted.novelty.drift import Batch
from credenet._fitted.novelty.model import NoveltyModel
from credenet._fitted.origin import Origin, Update
from credenet._fitted.posteriors import Posterior, SampledPosterior
from credenet._fitted.posteriors.sampled import Networks
from credenet._fitted.predictor import Predictor
from credenet._fitted.scatter import with_scatter
from credenet._fitted.training_summary import TrainingSummary
from credenet._fitted.unknown_cells import StandIns
from credenet._io.options import Conventions
from credenet._model.likelihoods import Likelihood
from credenet._model.radial_basis import RadialBasis
from credenet._model.scaling import TargetScaling
from credenet._records import record
from credenet.decision._checks import read_priors

_N_GROUP_DRAWS = 512


@record("state")
@dataclass(frozen=True)
class FittedModel:
    schema: Schema
    targets: Targets
    encoding: Encoding
    posterior: Posterior
    likelihood: Likelihood
    scaling: TargetScaling | None
    novelty: NoveltyModel
    relevance: FloatArray
    diagnostics: Diagnostics
    evidence: Evidence | None
    method: str
    noise: str | None
    hidden_layer_sizes: tuple[int, ...]
    n_rows: int
    summary: TrainingSummary
    origin: "Origin[FittedModel] | None" = None
    groups: GroupSummary | None = None
    stand_ins: StandIns | None = None
    extrapolation: Extrapolation | None = None
    follow_up: FollowUp | None = None
    correlation: FloatArray | None = None  # of the targets' noise, in a Gaussian copula
    update: Update | None = None
    stray_chance: float = 0.0  # that a value breaks a limit which the user did not state
    is_monotone: bool = False  # in some columns, which single precision could break by rounding
    members: tuple[tuple[str, float], ...] = ()  # of a stack: names and weights, heaviest first

    @property
    def predictor(self) -> Predictor:
        return Predictor(
            self.encoding, self.posterior, self.likelihood, self.stand_ins, self.extrapolation
        )

    @property
    def is_classifier(self) -> bool:
        return bool(self.targets.classes)

    @property
    def classes(self) -> np.ndarray:
        """A classifier's labels, in the type that they were given in."""
        return np.array(self.targets.classes, dtype=self.targets.class_dtype)

    @property
    def conventions(self) -> Conventions | None:
        """The habits of the training file, if there was one."""
        return self.origin.conventions if self.origin else None

    @property
    def is_linear(self) -> bool:
        """Whether it was asked to be linear. A stack's linear members read softened inputs."""
        parts = (part for part in self.encoding.parts if isinstance(part, Scaled))
        is_stack = self.members not in ((), (("linear model", 1.0),))
        return not (self.hidden_layer_sizes or is_stack or any(part.soften for part in parts))

    @property
    def member_weights(self) -> dict[str, float]:
        return dict(self.members) or {"linear model" if self.is_linear else "network": 1.0}

    @property
    def radial_basis(self) -> RadialBasis | None:
        posterior = self.posterior
        first = posterior.chains[0] if isinstance(posterior, SampledPosterior) else posterior
        return front if isinstance(front := getattr(first, "front", None), RadialBasis) else None

    @property
    def known_levels(self) -> tuple[str, ...]:
        """The levels of which `update` has seen some groups."""
        return tuple(one.name for one in self.groups.levels if one.labels) if self.groups else ()

    @property
    def output_names(self) -> tuple[Any, ...]:
        """The targets' names, or the classes."""
        return self.targets.classes or self.targets.names

    @property
    def has_one_output(self) -> bool:
        """Whether results leave out the axis of the outputs."""
        return self.targets.is_flat and not self.is_classifier

    @property
    def own_estimate(self) -> LeaveOneOut | None:
        """The score that the fit expects on new rows, if it gives a finite one."""
        estimate = self.diagnostics.leave_one_out
        return estimate if estimate is not None and np.isfinite(estimate.nll) else None

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What needs attention about the fit, each with its remedy."""
        return self.diagnostics._notices

    @property
    def column_notices(self) -> list[Notice]:
        """Doubts about the columns. Once groups have been named, a key is no cause for alarm."""
        are_named = self.groups is not None and not self.groups.are_replicates
        notices = self.schema.notices + doubt_spellings(self.targets.names[0], self.targets.classes)
        return [one for one in notices if not (are_named and one.kind == "repeated_key")]

    def read(self, X: Any, owner: str = "the model", *, to_keep: bool = False) -> FloatArray:
        """Read a table as in training. One ``to_keep`` is safe from later changes to ``X``."""
        table = self.schema.read(X, owner)
        is_borrowed = table is X or not table.flags.owndata
        return table.copy() if to_keep and is_borrowed else table

    def number_groups(self, groups: Any, n_rows: int) -> dict[str, IntArray]:
        """Each level's groups as numbers, of which the first are the known ones'."""
        pairs = self.read_groups(groups, n_rows)
        return {level.name: number_labels(labels, level.labels)[0] for level, labels in pairs}

    def read_groups(self, groups: Any, n_rows: int) -> list[tuple[LevelSummary, pl.Series]]:
        if self.groups is None or not self.groups.levels:
            old = "an earlier release, which kept too little of them" if self.groups else "none"
            raise CredenetError(
                GROUPS,
                f" needs a model that was fitted with groups, and this was fitted with {old}. Fit "
                "again with them, so that it learns how groups differ.",
            )
        return list(zip(self.groups.levels, self.groups.read(groups, n_rows), strict=True))

    def in_groups(
        self, table: FloatArray, numbers: Mapping[str, IntArray]
    ) -> tuple[Self, FloatArray]:
        """A model that also reads each row's known groups, and the table with a column for each."""
        if self.groups is None or not (numbers and self.known_levels):
            return self, table
        known = [(numbers[level.name], len(level.labels)) for level in self.groups.levels]
        wider = np.column_stack([table, *(np.where(own < most, own, -1) for own, most in known)])
        added = (Scaled(at, 0.0, 1.0, False) for at in range(table.shape[1], wider.shape[1]))
        stand_ins = self.stand_ins and self.stand_ins.padded(len(known))
        encoding = Encoding((*self.encoding.parts, *added))
        return replace(self, encoding=encoding, stand_ins=stand_ins), wider

    def batch(self) -> Batch:
        """An empty tally of new rows, to hold against the training rows."""
        return Batch(self.novelty.marginals, self.schema)

    def numbers(
        self,
        table: FloatArray,
        *,
        x_std: Any = None,
        is_rough: bool = False,
        n_jobs: int | None = 1,
        **conditions: Any,
    ) -> RegressionDistribution:
        """A regressor's predictive distribution for rows that have been `read`."""
        assert self.scaling is not None
        return RegressionDistribution(
            with_scatter(self._predictor_for(table, n_jobs), self.schema, x_std, is_rough),
            self.likelihood.as_noise(),
            self.scaling,
            table,
            self.targets.is_flat,
            self.targets.names,
            self.correlation,
            self.stray_chance,
            **conditions,
        )

    def numbers_in_drawn_groups(
        self,
        table: FloatArray,
        numbers: Mapping[str, IntArray],
        rng: np.random.Generator,
        **settings: Any,
    ) -> RegressionDistribution:
        """For joint draws: each network gives every new group of several rows one effect."""
        assert self.groups is not None
        levels, places, posterior = [], {}, self.posterior.sampled()
        for level in self.groups.levels:
            own = numbers[level.name]
            kept = np.union1d(np.arange(len(level.labels)), np.flatnonzero(np.bincount(own) > 1))
            places[level.name] = np.where(np.isin(own, kept), kept.searchsorted(own), len(kept))
            levels.append(replace(level, labels=tuple(map(str, kept))))
        n_copies = max(_N_GROUP_DRAWS // posterior.n_members, 1)
        chains = []
        for chain in posterior.only(np.arange(posterior.n_members).repeat(n_copies)).chains:
            spreads = (
                spread.with_new_groups(self.encoding.n_inputs + at, len(levels[at].labels), rng)
                for at, spread in enumerate(chain.spreads)
            )
            chains.append(replace(chain, spreads=tuple(spreads)))
        groups = replace(self.groups, levels=tuple(levels))
        drawn = replace(self, posterior=replace(posterior, chains=tuple(chains)), groups=groups)
        drawn, table = drawn.in_groups(table[:, : len(self.schema.columns)], places)
        return drawn.numbers(table, **settings)

    def probabilities(
        self, table: FloatArray, priors: Any = None, *, x_std: Any = None, n_jobs: int | None = 1
    ) -> ClassDistribution:
        """A classifier's predictive distribution, under new class ``priors`` if any are given."""
        if priors is not None:
            priors = read_priors(priors, self.classes)
        return ClassDistribution(
            with_scatter(self._predictor_for(table, n_jobs), self.schema, x_std),
            self.likelihood,
            table,
            self.targets.class_prior,
            priors,
            self.targets.classes,
        )

    def _predictor_for(self, table: FloatArray, n_jobs: int | None) -> Predictor:
        return self.predictor.suited_to(table, n_jobs, may_round=not self.is_monotone)

    def predictions(self, table: FloatArray) -> FloatArray:
        """The means or the class probabilities, of shape (outputs, rows)."""
        if self.is_classifier:
            return self.probabilities(table).proba.T
        return self.numbers(table).mean.reshape(len(table), -1).T

    def functions(self, table: FloatArray, n_functions: int, seed: int = 0) -> FloatArray:
        """The same under whole functions drawn from the posterior, (functions, outputs, rows).

        One seed gives the same functions in every call.
        """
        predictor = self.predictor
        draws = (
            predictor.draw_outputs(table[at], n_functions, seed) for at in predictor.batches(table)
        )
        return self.in_units(np.concatenate([self.likelihood.expectations(o) for o in draws], -1))

    def in_units(self, standardized: FloatArray) -> FloatArray:
        """Put expectations of shape (..., outputs, rows) into the targets' own units."""
        if self.scaling is None:
            return standardized
        return self.scaling.center[:, None] + self.scaling.scale[:, None] * standardized

    def within_follow_up(self) -> Self:
        """The model of each value as far as the training rows were followed, and no further."""
        if self.follow_up is None:
            return self
        return replace(self, likelihood=self.follow_up.restrict(self.likelihood, self.scaling))

    def watch_tail(self, distribution: RegressionDistribution) -> RegressionDistribution:
        """Let a distribution that goes to a user warn of whatever rests on the unseen tail."""
        distribution._watched = self.follow_up
        return distribution

    def tail_notices(self, table: FloatArray) -> list[Notice]:
        """For whatever shows the means of these rows, or is worked out from them."""
        if self.follow_up is None:
            return []
        chances = self.follow_up.chance_beyond(self.numbers(table))
        return [*self.follow_up.notices_of_mean(chances, self.targets.names)]

    def thinned(self, n_networks: int) -> Self:
        """A stack's members share the networks by weight, and one that gets none is dropped."""
        posterior, n_all = self.posterior, self.posterior.n_members
        if len(self.members) < 2 or n_networks >= n_all:
            return replace(self, posterior=posterior.thinned(n_networks))
        assert isinstance(posterior, SampledPosterior)
        # Each member's networks come in one run, as long as its weight says.
        ends = (n_all * np.cumsum([0, *dict(self.members).values()]) + 1e-6).astype(int)
        counts, remainders = np.divmod(n_networks * np.diff(ends), n_all)
        counts[np.argsort(-remainders, kind="stable")[: n_networks - counts.sum()]] += 1
        members, chains = [], list[Networks]()
        for at in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
            members.append((self.members[at][0], int(counts[at]) / n_networks))
            chains += posterior.only(np.arange(ends[at], ends[at + 1])).thinned(counts[at]).chains
        posterior = replace(posterior, chains=tuple(chains))
        return replace(self, posterior=posterior, members=tuple(members))
