"""A fit as a weighted list of members: try them on folds, weigh them, and finish those that count.

A chain's warm-up is thrown away in any case. So each warms up with one fold left out, scores that
fold, and then goes on with all the rows. The folds come in two waves, and a member that earns no
weight in the first gives its place to the others.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from credenet._arrays import FloatArray
from credenet._auto.candidates import list_members
from credenet._auto.pooled import SMOOTHING, pool_members
from credenet._auto.stacking import HeldOut, cross_fitted, stack
from credenet._diagnosis.diagnostics import disagreement
from credenet._fitted.posteriors.pooling import smoothed
from credenet._fitted.posteriors.sampled import Networks
from credenet._inference import parallel
from credenet._inference.sampling.chain import Chain
from credenet._members.member import Fit, Job, run_jobs
from credenet._members.outcome import Outcome
from credenet._members.sampling import learn_encoding
from credenet._members.sampling_plan import plan_sampling
from credenet._problem.folds import deal_folds, held_out_rows
from credenet._problem.options import Options
from credenet._problem.problem import Problem

_LEAST_WEIGHT = 0.05  # for each unit of a member's prior
_CHAINS_PER_FOLD = 2
_TRIAL_NETWORKS, _FEWEST_NETWORKS = 24, 48
_CHAIN_SHARES = (0.3, 1.25)  # the least and the most of a lone member's chain that one runs for
# An error of this share of a prediction's spread costs 0.002 nats, which is not worth more draws.
_SETTLED = 0.06
# Where the noise is under this share of the target's variance, a chain takes long to get down to
# it, and a few long warm-ups predict better than many short ones.
_LITTLE_NOISE, _DEEP = 0.125, 2


class Trial(NamedTuple):
    """A member's fit without a fold. Both are given by their places."""

    member: int
    fold: int
    depth: int
    fit: Fit


def fit_stack(problem: Problem, options: Options) -> Outcome:
    course = Course(problem, options)
    n_folds = len(course.folds)
    for wave in (range(n_folds // 2), range(n_folds // 2, n_folds)):
        if wave:
            course.try_members(wave)
    return course.finish()


class Course:
    """The members, their weights so far, and the trials behind those."""

    def __init__(self, problem: Problem, options: Options) -> None:
        self.problem, self.options = problem, options
        self.plan = plan_sampling(len(problem.rows), problem.n_numeric, options)
        encoding = learn_encoding(problem, options, self.plan.n_ramps)
        self.members = list_members(problem, encoding, self.plan, options)
        self.folds = deal_folds(problem.schema, problem.rows, self.plan.n_folds, options.seed)
        if len(self.folds) < 2 or len(self.members) == 1:
            self.members, self.folds = self.members[:1], []
        self.shared, self.encoding = parallel.share(self.members), encoding.without_groups()
        self.weights = dict.fromkeys(range(len(self.members)), 1.0)
        self.trials: list[Trial] = []
        # Each fold's scores of the members that were last weighed, and those members' priors.
        self.scores, self.prior = list[HeldOut](), np.empty(0)

    def try_members(self, folds: range) -> None:
        """Try the members that are left on more folds, and weigh them on all the folds so far."""
        sampled = [index for index in self.weights if self.members[index].is_sampled]
        others = [index for index in self.weights if index not in sampled]
        # A network that is left alone takes the chains of the one that it beat.
        sampled *= max(_CHAINS_PER_FOLD // max(len(sampled), 1), 1)
        depth = _DEEP if self._has_little_noise() else 1
        for chosen, progress in ((sampled, 0.2), (others, 0.05)):
            places = [(member, fold) for fold in folds for member in chosen]
            jobs = [
                Job(member, self._seed(at), _TRIAL_NETWORKS, self.folds[fold], self._guides(fold))
                for at, (member, fold) in enumerate(places)
            ]
            jobs = [job._replace(depth=depth) for job in jobs]
            fits = run_jobs(self.shared, jobs, self.options, progress)
            self.trials += [Trial(*at, depth, fit) for at, fit in zip(places, fits, strict=True)]

        self.scores = [self._score(fold) for fold in range(folds.stop)]
        self.prior = np.array([self.members[index].prior for index in self.weights])
        weights = stack(HeldOut.joined(self.scores), self.prior)
        weights *= weights > _LEAST_WEIGHT * self.prior
        shares = (weights / weights.sum()).tolist()
        self.weights = {i: share for i, share in zip(self.weights, shares, strict=True) if share}

    def finish(self) -> Outcome:
        """Fit the members to all the rows, and draw on if the chains still disagree."""
        first, *further = self.plan.lengths if self.folds else (1.0,)
        jobs, progress = self._final_jobs(), 0.5 / len(self.plan.lengths) if self.folds else 1.0
        fits = run_jobs(self.shared, [job.longer(first) for job in jobs], self.options, progress)
        for length in further:
            chains = {at: fit for at, fit in enumerate(fits) if fit.chain}
            error = disagreement(self.problem, self.encoding, list(chains.values()))
            if error * self.options.effort**0.5 < _SETTLED:
                chains = {}
            more = [jobs[at].longer(length)._replace(chain=fit.chain) for at, fit in chains.items()]
            for at, fit in zip(
                chains, run_jobs(self.shared, more, self.options, progress), strict=True
            ):
                fits[at] = fit

        by_member = {
            self.members[index].name: (
                weight,
                [f for j, f in zip(jobs, fits, strict=True) if j.member == index],
            )
            for index, weight in self.weights.items()
        }
        outcome = pool_members(self.problem, self.encoding, by_member)
        # Chains can be reweighted to leave out single rows, which says more than the folds do.
        if all(fit.chain for fit in fits):
            return outcome
        log_densities = cross_fitted(self.scores, self.prior)
        return outcome._replace(held_out=(self._held(self.folds), log_densities))

    def _final_jobs(self) -> list[Job]:
        """The draws and the kept networks are shared out by weight. Slow jobs come first."""
        plan, jobs = self.plan, list[Job]()
        depth = max((trial.depth for trial in self.trials), default=1)
        deepest = [trial for trial in self.trials if trial.depth == depth]
        for index in sorted(self.weights, key=lambda index: self.members[index].is_sampled):
            chains = [t.fit.chain for t in deepest if t.member == index and t.fit.chain]
            guides = () if chains else self._guides()
            starts: Sequence[Chain | None] = chains or [None] * (1 if self.folds else plan.n_chains)
            for chain in starts:
                share = self.weights[index] * plan.n_chains / len(starts)
                length = float(np.clip(share / depth, *_CHAIN_SHARES))
                length = length if len(plan.lengths) > 1 else 1.0
                n_networks = math.ceil(share * plan.n_kept)
                if chains:  # However short the chains, there are enough networks for an interval.
                    fewest = 1 + _FEWEST_NETWORKS * share / plan.n_chains
                    length = max(length, fewest / chains[0].sampler.n_draws / plan.lengths[0])
                # The effects of a group that was held out are far from found, so start afresh.
                chain = chain if self.problem.rows.groups is None else None
                jobs.append(
                    Job(index, self._seed(len(jobs)), n_networks, None, guides, chain, length)
                )
        return jobs

    def _has_little_noise(self) -> bool:
        """Whether the folds so far show that, and enough exact chains can go on from the rest."""
        problem, likelihood = self.problem, self.problem.likelihood
        go_on = self.options.method == "hmc" and problem.rows.groups is None
        if len(self.scores) < 2 or not (go_on and likelihood.is_numeric) or likelihood.is_censored:
            return False
        variances = likelihood.values(problem.observe().targets).var(axis=1)
        return bool(np.all(HeldOut.joined(self.scores).least_squares() < _LITTLE_NOISE * variances))

    def _score(self, fold: int) -> HeldOut:
        """What each of the members that are left said of one fold."""
        held, likelihood = self._held([self.folds[fold]]), self.problem.likelihood
        data, forecasters = held.encode(self.encoding), []
        for index in self.weights:
            own = [t.fit.networks for t in self.trials if (t.member, t.fold) == (index, fold)]
            outputs = np.concatenate([networks.outputs(data.inputs) for networks in own], axis=1)
            if likelihood.is_numeric and self.members[index].is_sampled:
                # One short chain shows about half of the doubt that the pooled chains will.
                outputs = likelihood.doubted(outputs, outputs[0].var(axis=0) / len(own))
            elif noise := likelihood.plain:
                outputs, _ = smoothed(noise, outputs, SMOOTHING)
            forecasters.append(HeldOut.of(held, outputs, data))
        scores = HeldOut.side_by_side(forecasters)
        return scores if held.scaling is None else scores.balanced()

    def _held(self, folds: list[FloatArray]) -> Problem:
        return self.problem._replace(rows=held_out_rows(self.problem.rows, folds))

    def _guides(self, fold: int | None = None) -> tuple[Networks, ...]:
        own = (t.fit for t in self.trials if t.fit.chain and fold in (None, t.fold))
        return tuple(fit.networks.thinned(2) for fit in own)

    def _seed(self, place: int) -> tuple[int, int]:
        return self.options.seed, len(self.trials) + place
