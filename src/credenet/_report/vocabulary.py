"""Phrases that the report shares with the commands."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from credenet._arrays import FloatArray
from credenet._fitted.coefficients import coefficients
from credenet._fitted.diagnostics import Evidence
from credenet._fitted.model import FittedModel
from credenet._io.names import quote
from credenet._row_fields import FIELDS
from credenet._wording import figure, listed

METHODS = {
    "hmc": "Hamiltonian Monte Carlo, which averages over many plausible networks",
    "minibatch": "Langevin sampling on batches of rows, which averages over many networks",
    "evidence": "the evidence framework, a quick Gaussian approximation",
}
MEMBERS = {
    "smooth network": "gentle curves, and inputs that act together",
    "stepped network": "sharp steps and thresholds",
    "network on principal components": "curves in a few summaries of many related inputs",
    "linear model": "a weighted sum of the inputs",
    "dense linear model": "a weighted sum in which every input counts a little",
    "sparse linear model": "a weighted sum in which only a few inputs count",
    "rough wide layer": "jagged detail, so that rows follow their near neighbours",
    "smooth wide layer": "a smooth surface through a few rows",
}


def describe_model(fitted: FittedModel) -> Iterator[tuple[str, str]]:
    """What kind of model it is, as pairs of a topic and some words."""
    likelihood = fitted.likelihood
    is_chosen = bool(fitted.members) and not fitted.is_linear
    if is_chosen and fitted.diagnostics.error_traces is None:
        yield "Method", "direct formulas, since no sampled network earned a share"
    else:
        yield "Method", f"{fitted.method}: {METHODS[fitted.method]}"
    if len(fitted.members) > 1:
        yield "Blend", f"{len(fitted.members)} kinds of model, by how well they predict unseen rows"
    for name, share in fitted.members if is_chosen else ():
        yield "" if share < 1 else "Model", f"{share:.0%} {name}: {MEMBERS.get(name, 'a network')}"
    if not is_chosen or "network" in fitted.members[0][0]:  # The sizes are the first member's.
        yield "Network", _describe_network(fitted)
    if fitted.targets.order is not None:
        yield "Order", " < ".join(str(fitted.targets.classes[k]) for k in fitted.targets.order)
    if noise := likelihood.plain:
        yield "Noise", f"{noise.name}: {noise.description}"
        qualities = [FIELDS[name].quality for name in likelihood.fields]
        if likelihood.bounds:
            qualities.append("bounded by {:.12g} and {:.12g}".format(*likelihood.support))
        if qualities:
            yield "Target", "; ".join(qualities)
    for target, name in enumerate(fitted.targets.names):
        if fitted.follow_up and fitted.follow_up.restriction(target):
            yield "Follow-up", fitted.follow_up.sentence(target, quote(name))
    if fitted.correlation is not None:
        yield "Correlation", _describe_correlation(fitted.correlation, fitted.targets.names)
    for level, sentence in enumerate(fitted.groups.sentences() if fitted.groups else ()):
        yield "" if level else "Groups", sentence
    if fitted.update:
        yield "Updated", str(fitted.update)


def describe_evidence(evidence: Evidence) -> str:
    return (
        f"{evidence.log_evidence:.1f} (higher is better, on the same rows), with "
        f"{evidence.effective_parameters:.1f} weights that the data pin down"
    )


def _describe_correlation(correlation: FloatArray, names: Sequence[str]) -> str:
    pairs = sorted(combinations(range(len(names)), 2), key=lambda pair: -abs(correlation[pair]))
    found = [
        f"{correlation[first, second]:+.2f} for {quote(names[first])} with {quote(names[second])}"
        for first, second in pairs
        if abs(correlation[first, second]) >= 0.05
    ]
    return f"between the targets' errors, {listed(found, 7) or 'none was found'}"


def _describe_network(fitted: FittedModel) -> str:
    if fitted.radial_basis:
        return "radial basis functions"
    if fitted.is_linear:
        return "no hidden layer (a linear model)"
    sizes = fitted.hidden_layer_sizes
    return f"hidden layer{'s' * (len(sizes) > 1)} of {' and '.join(map(str, sizes))} units"


def coefficient_rows(fitted: FittedModel) -> list[list[str]]:
    """For a linear model: each term's name, its posterior mean and its 90% interval."""
    if (found := coefficients(fitted)) is None:
        return []
    return [
        [
            f"{output}: " * (len(found.outputs) > 1) + term,
            figure(mean),
            f"{figure(low)} to {figure(high)}",
        ]
        for output, *figures in zip(
            found.outputs, found.mean, found.lower, found.upper, strict=True
        )
        for term, mean, low, high in zip(found.terms, *figures, strict=True)
        if low < high or mean  # A column that was left out has nothing to show.
    ]
