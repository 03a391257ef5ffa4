"""Whether a fit can be trusted, and what to do if not."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from credenet._arrays import FloatArray
from credenet._data.encoding import Encoding
from credenet._data.targets import Targets
from credenet._diagnosis.leave_one_out import baseline_log_densities, leave_one_out, summarize
from credenet._errors import Notice, argument
from credenet._fitted.diagnostics import Diagnostics, LeaveOneOut
from credenet._inference.sampling.chain import Chain
from credenet._io.names import quote
from credenet._members.member import Fit
from credenet._members.outcome import Outcome
from credenet._model.likelihoods import Likelihood
from credenet._model.model import Data
from credenet._problem.folds import count_cases
from credenet._problem.problem import Problem
from credenet._wording import figure

# The figures are averages over rows, which a sample gives well enough.
_MOST_ROWS = 1500
_MOST_CONVERGENCE_ROWS = 128
_FEWEST_EQUAL_VALUES = 5  # for a target to pass as a constant
# A prediction that is off by r times its spread costs r ** 2 / 2 nats: here, an eighth.
_MOST_MONTE_CARLO_ERROR = 0.5
# Chains that stand still can agree, and yet show too little of the posterior.
_LEAST_ACCEPTANCE = 0.3
_MOST_DIVERGENT_SHARE = 0.4
_MOST_DESCENT = 0.3  # nats for each value, or a quarter of the noise
# A mean residual is reported if it is both this many standard errors and this share of the
# target's standard deviation. Where there is next to no noise, a trifle passes the first test.
# One that exceeds the whole spread comes from a few far values, which can never pass many errors.
_BIAS_ERRORS, _GROSS_BIAS_ERRORS = 3.5, 2.2
_BIAS_SPREADS = 0.02


class ChainRecord(NamedTuple):
    """How the sampling went after warm-up. Langevin dynamics has no acceptance rate."""

    acceptance: float | None
    n_divergences: int
    n_trajectories: int

    @classmethod
    def of(cls, chains: list[Chain]) -> Self:
        rates = [chain.acceptance for chain in chains if chain.acceptance is not None]
        return cls(
            float(np.mean(rates)) if rates else None,
            sum(chain.n_divergences for chain in chains),
            sum(len(chain.energy_changes) for chain in chains),
        )


def diagnose(problem: Problem, outcome: Outcome, targets: Targets, seed: int) -> Diagnostics:
    """Judge a fit on a sample of the ``problem``'s rows, each of which is a case of its own."""
    likelihood = problem.likelihood
    sample = problem.subsample(_MOST_ROWS, seed)
    data = sample.encode(outcome.encoding)
    outputs = outcome.posterior.central_outputs(data.inputs)
    notices = outcome.notices
    if targets.classes:
        proba = likelihood.expectations(outputs).mean(axis=0)
        notices += _advice_on_shares(proba, sample.rows.y.T, data.weights, targets.classes)
    else:
        notices += _advice_on_means(sample, data, outputs, targets.names)
        notices += _advice_on_constants(problem, targets.names)
    by_chain = [fit.networks.outputs(data.inputs) for fit in outcome.chains]
    estimate = _estimate(problem, outcome, sample, data, outputs, by_chain)
    if estimate is not None and problem.schema.keys:  # Any row may have relatives.
        estimate = replace(estimate, unreliable_share=1.0, _is_from_folds=False)
    if not by_chain:
        return Diagnostics(notices, leave_one_out=estimate)

    aligned = _aligned(by_chain)
    means = likelihood.expectations(aligned[..., :_MOST_CONVERGENCE_ROWS])
    predictions = means.reshape(*means.shape[:2], -1)
    variances = _stated_variance(likelihood, outputs[..., :_MOST_CONVERGENCE_ROWS]).ravel()
    sampled_share = min(sum(len(f.networks.weights) for f in outcome.chains) / outputs.shape[1], 1)
    error = monte_carlo_error(sampled_share * predictions, variances)
    traces = -np.sum(sample.log_likelihoods(aligned, data) * data.weights, axis=(2, 3))
    traces /= data.weights.sum()
    record = ChainRecord.of([fit.chain for fit in outcome.chains if fit.chain])
    return Diagnostics(
        notices + advice_on_sampling(record, error, likelihood.is_gaussian, is_descending(traces)),
        *record,
        *convergence(predictions),
        estimate,
        traces,
        error,
    )


def disagreement(problem: Problem, encoding: Encoding, chains: list[Fit]) -> float:
    """The `monte_carlo_error` of these chains by themselves."""
    if not chains:
        return 0.0
    inputs = problem.subsample(_MOST_CONVERGENCE_ROWS, 0).encode(encoding).inputs
    by_chain, likelihood = [fit.networks.outputs(inputs) for fit in chains], problem.likelihood
    means = likelihood.expectations(_aligned(by_chain))
    variances = _stated_variance(likelihood, np.concatenate(by_chain, axis=1)).ravel()
    return monte_carlo_error(means.reshape(*means.shape[:2], -1), variances) or 0.0


def _aligned(by_chain: list[FloatArray]) -> FloatArray:
    """Their last outputs, (parameters, chains, draws, ...). Chains that kept few are left out."""
    most = max(each.shape[1] for each in by_chain)
    by_chain = [each for each in by_chain if 2 * each.shape[1] >= most]
    n_draws = min(each.shape[1] for each in by_chain)
    return np.stack([each[:, -n_draws:] for each in by_chain], axis=1)


def _estimate(
    problem: Problem,
    outcome: Outcome,
    sample: Problem,
    data: Data,
    outputs: FloatArray,
    by_chain: list[FloatArray],
) -> LeaveOneOut | None:
    """The score on new rows: by reweighting the chains, or else from the stack's own folds."""
    if problem.rows.groups is not None or not (by_chain or outcome.held_out):
        return None  # A row's relatives would stand in for it.
    if outcome.held_out is not None:
        sample, data = outcome.held_out[0], outcome.held_out[0].encode(outcome.encoding)
        outputs = outcome.posterior.central_outputs(data.inputs)
    is_measured = data.weights > 0
    baseline = baseline_log_densities(problem, sample, data, outputs)[is_measured]
    are_cases = count_cases(sample.rows).max() > 1
    weights = data.weights[is_measured]
    repeats = np.rint(weights).clip(1) if are_cases else 1
    if outcome.held_out is not None:
        estimate = summarize(outcome.held_out[1][is_measured], weights, baseline, repeats)
        return replace(estimate, _is_from_folds=True)
    chains = [sample.log_likelihoods(each, data)[:, is_measured] for each in by_chain]
    return leave_one_out(chains, weights, baseline, repeats)


def monte_carlo_error(predictions: FloatArray, variances: FloatArray) -> float | None:
    """The root mean square, over values, of a prediction's standard error over its spread.

    ``predictions`` has shape (chains, draws, values), and ``variances`` are the squared spreads.
    Chains are independent, so the scatter of their means gives the standard error, whether they
    have mixed or not. A lone chain is cut in two.
    """
    if len(predictions) == 1:
        predictions = _split(predictions)
    if predictions.size == 0:
        return None
    squared_errors = predictions.mean(axis=1).var(axis=0, ddof=1) / len(predictions)
    return float(np.sqrt(np.mean(squared_errors / variances.clip(1e-300))))


def is_descending(traces: FloatArray) -> bool:
    """Whether the chains' errors, (chains, draws), all still fall, by an amount that matters."""
    n_each = traces.shape[1] // 3
    if n_each < 2:
        return False
    falls = traces[:, :n_each].mean(axis=1) - traces[:, -n_each:].mean(axis=1)
    return bool(falls.mean() > max(_MOST_DESCENT, 2 * falls.std()) and falls.min() > 0)


def convergence(predictions: FloatArray) -> tuple[float | None, float | None]:
    """Median split R-hat and effective sample size of predictions (chains, draws, values).

    The formulas are those of Gelman et al., Bayesian Data Analysis, sections 11.4 and 11.5.
    """
    halves = _split(predictions[..., np.ptp(predictions, axis=(0, 1)) > 0])
    n_halves, n_draws, n_values = halves.shape
    if n_draws < 4 or n_values == 0:
        return None, None
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    total = (1 - 1 / n_draws) * within + halves.mean(axis=1).var(axis=0, ddof=1)
    r_hats = np.sqrt(total / np.maximum(within, 1e-12 * total))

    spectra = np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * n_draws, axis=1)
    covariances = np.fft.irfft(abs(spectra) ** 2, axis=1)[:, :n_draws].mean(axis=0) / n_draws
    correlations = 1 - (within - covariances) / total
    correlations[0] = 1
    # Geyer's rule: sums of neighbouring lags are positive and falling, so the rest is noise.
    pairs = np.minimum.accumulate(correlations[: n_draws - 1 : 2] + correlations[1::2]).clip(0)
    times = np.maximum(2 * pairs.sum(axis=0) - 1, 1 / np.log10(n_halves * n_draws))
    return float(np.median(r_hats)), float(np.median(n_halves * n_draws / times))


def _split(chains: FloatArray) -> FloatArray:
    half = chains.shape[1] // 2
    return np.concatenate([chains[:, :half], chains[:, half : 2 * half]])


def _stated_variance(likelihood: Likelihood, outputs: FloatArray) -> FloatArray:
    """The predictive variance of each target or class indicator, (targets or classes, rows)."""
    means, variances = likelihood.moments(outputs)
    return np.asarray(variances.mean(axis=0) + means.var(axis=0))


def advice_on_sampling(
    chains: ChainRecord, error: float | None, is_gaussian: bool = False, descends: bool = False
) -> tuple[Notice, ...]:
    """At most one notice, and only for what harms the predictions.

    The usual bound of 1.01 on R-hat would nearly always fire. Chains of a network settle in
    different modes, and pooling them is what makes the error bars honest.
    """
    more_effort = Notice.of("fit again with more ", argument("effort"))
    if chains.n_divergences > _MOST_DIVERGENT_SHARE * chains.n_trajectories:
        text = Notice.of(
            f"{chains.n_divergences} of {chains.n_trajectories} trajectories blew up, so the error "
            "bars may be too narrow. Look for wild values in the table, or ",
            more_effort,
            Notice.of(" or with ", argument("noise", "student")) if is_gaussian else "",
        )
    elif chains.acceptance is not None and chains.acceptance < _LEAST_ACCEPTANCE:
        text = Notice.of(
            f"The sampler accepted only {chains.acceptance:.0%} of its moves, so the error bars "
            "may be too narrow. To widen them, ",
            more_effort,
        )
    elif descends:
        text = Notice.of(
            "The chains were still improving when their networks were kept, so the noise is "
            "overstated. To let them arrive, ",
            more_effort,
        )
    elif error is not None and error > _MOST_MONTE_CARLO_ERROR:
        text = Notice.of(
            f"The chains disagree: another seed would move a prediction by about {error:.0%} of "
            "its stated spread. To steady the predictions, ",
            more_effort,
        )
    else:
        return ()
    return (Notice.of(text, ".", kind="sampling"),)


def significant_bias(
    residuals: FloatArray, weights: FloatArray, spreads: FloatArray | float, variances: FloatArray
) -> FloatArray:
    """The weighted mean of each row of ``residuals``, or zero if it is negligible or chance.

    The standard error is at least what the model's ``variances`` imply, since a sample that lacks
    a rare outcome has residuals that are small and all of one sign.
    """
    shares = weights / weights.sum(axis=1, keepdims=True).clip(1e-300)
    means = np.sum(shares * residuals, axis=1)
    observed, implied = (np.sum(shares**2 * each, axis=1) for each in (residuals**2, variances))
    n_errors = np.where(abs(means) > spreads, _GROSS_BIAS_ERRORS, _BIAS_ERRORS)
    least = np.maximum(n_errors * np.maximum(observed, implied) ** 0.5, _BIAS_SPREADS * spreads)
    return np.where(abs(means) > least, means, 0.0)


def _advice_on_means(
    sample: Problem, data: Data, outputs: FloatArray, names: tuple[str, ...]
) -> tuple[Notice, ...]:
    """Even on its own training rows, a model with the wrong shape of noise has a biased mean."""
    likelihood, scaling = sample.likelihood.as_noise(), sample.scaling
    assert scaling is not None
    if likelihood.is_censored:  # Such a value has no residual, and the rest are not typical.
        return ()
    means = likelihood.at_rows(data.targets).expectations(outputs).mean(axis=0)
    residuals = likelihood.values(data.targets) - means
    # A count's variance is at least its mean, and the residual of a zero is minus that mean.
    variances = likelihood.is_discrete * np.maximum(-residuals, 0)
    biases = significant_bias(residuals, data.weights, 1.0, variances) * scaling.scale
    biases *= np.nanmin(sample.rows.y, axis=0) < np.nanmax(sample.rows.y, axis=0)
    other = "skewed" if likelihood.name in ("student", "varying") else "constant"
    remedy = Notice.of("The noise may be one-sided: try ", argument("noise", other), ".")
    if likelihood.name == "constant" or likelihood.is_discrete:
        remedy = Notice.of("Fit again with more ", argument("effort"), ".")
    elif likelihood.name != "mixture" and np.mean(sample.rows.y == 0) > 0.5:
        remedy = Notice.of("Most values are zero: try ", argument("noise", "mixture"), ".")
    return tuple(
        Notice.of(
            f"On its own training rows, the predicted mean of {quote(name)} is on average "
            f"{figure(abs(bias))} too {'low' if bias > 0 else 'high'}, so totals will be off. ",
            remedy,
            kind="bias",
        )
        for name, bias in zip(names, biases, strict=True)
        if bias
    )


def _advice_on_constants(problem: Problem, names: tuple[str, ...]) -> tuple[Notice, ...]:
    """A target that never varies is given no noise, which a few values do not justify."""
    text = (
        "{} has only one value, on too few rows to show that it cannot vary. Its error bars mean "
        "nothing: measure it more often, or leave it out."
    )
    return tuple(
        Notice.of(text.format(quote(name)), kind="few_values")
        for name, y in zip(names, problem.rows.y.T, strict=True)
        if np.nanmin(y) == np.nanmax(y) and np.isfinite(y).sum() < _FEWEST_EQUAL_VALUES
        if not (problem.likelihood.is_discrete or problem.likelihood.is_censored)
    )


def _advice_on_shares(
    proba: FloatArray, labels: FloatArray, weights: FloatArray, classes: tuple[object, ...]
) -> tuple[Notice, ...]:
    """Each class's mean probability, from ``proba`` (classes, rows), should be its share."""
    happened = labels == np.arange(len(classes))[:, None]
    biases = significant_bias(happened - proba, weights, happened.std(axis=1), proba * (1 - proba))
    if not biases.any():
        return ()
    worst = abs(biases).argmax()
    predicted = np.average(proba[worst], weights=weights[0])
    notice = Notice.of(
        f"On its own training rows, the model gives class {quote(classes[worst])} a mean "
        f"probability of {predicted:.1%}, but its share is {predicted + biases[worst]:.1%}. "
        "Fit again with more ",
        argument("effort"),
        ".",
        kind="bias",
    )
    return (notice,)
