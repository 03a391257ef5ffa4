"""A linear model's coefficients in the table's own units, with their posterior intervals."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from credenet._arrays import FloatArray
from credenet._data.encoding_parts import Gap, Month, OneHot, Scaled, Season
from credenet._fitted.model import FittedModel
from credenet._fitted.posteriors import LinearizedPosterior, Posterior, SampledPosterior
from credenet._fitted.posteriors.pooling import has_role

_N_DRAWS = 4000
_MOST_TERMS = 1000


class Coefficients(NamedTuple):
    """Arrays of shape (outputs, terms). The first term is the intercept, and the bounds hold 90%.

    They add up to the target, or to its logarithm or its log odds where the likelihood has a link.
    """

    outputs: tuple[Any, ...]
    terms: tuple[str, ...]
    mean: FloatArray
    lower: FloatArray
    upper: FloatArray


def coefficients(model: FittedModel) -> Coefficients | None:
    """None for a network, and for a mixture, which is several lines at once."""
    likelihood = model.likelihood
    if not model.is_linear or likelihood.is_multimodal or model.encoding.n_inputs > _MOST_TERMS:
        return None
    terms, points = _terms(model)

    def predictors(outputs: FloatArray) -> FloatArray:
        """The intercept, and what each term adds to it, of shape (networks, outputs, terms)."""
        located = np.moveaxis(outputs[has_role(likelihood, "location")], 0, 1)
        values = located.reshape(len(located), -1, len(terms))
        values = likelihood.linear_predictor(values, model.in_units)
        return np.concatenate([values[..., :1], values[..., 1:] - values[..., :1]], axis=-1)

    posterior = _in_typical_group(model.posterior)
    mean = predictors(posterior.central_outputs(points)).mean(axis=0)
    draws = predictors(posterior.draw_outputs(points, _N_DRAWS, 0))
    outputs = model.output_names if len(mean) > 1 else model.targets.names
    return Coefficients(outputs, tuple(terms), mean, *np.quantile(draws, [0.05, 0.95], axis=0))


def _in_typical_group(posterior: Posterior) -> Posterior:
    """Averaged over groups, log odds and log means would be flatter, and no longer straight."""
    if isinstance(posterior, LinearizedPosterior):
        return replace(posterior, members=tuple(replace(m, spreads=()) for m in posterior.members))
    assert isinstance(posterior, SampledPosterior)
    return replace(posterior, chains=tuple(replace(one, spreads=()) for one in posterior.chains))


def _terms(model: FittedModel) -> tuple[list[str], FloatArray]:
    """The terms' names, and inputs, (inputs, terms): all terms at zero, then each at one in turn.

    A category's most frequent level is the reference, and so part of the intercept.
    """
    origin = model.encoding.sparse(np.zeros((1, len(model.schema.columns)))).toarray()[:, 0]
    terms = [(-1, "intercept", np.zeros_like(origin))]
    columns = enumerate(model.schema.columns)
    terms += [(index, one.name, np.zeros_like(origin)) for index, one in columns if not one.is_used]
    for part, places in model.encoding.places():
        column, unit = model.schema.columns[part.column], np.eye(part.width)
        own: dict[str, Any] = {}
        if isinstance(part, Scaled):
            own = {column.name: 1 / part.scale}
        elif isinstance(part, Gap):
            own = {f"{column.name} is missing": 1.0}
        elif isinstance(part, OneHot):
            levels = [*column.levels[: part.width], "another value"]
            own = {f"{column.name} = {levels[k]}": unit[k] - unit[0] for k in range(1, part.width)}
        elif isinstance(part, Season):
            origin[places] = 0
            for k in range(part.width):
                wave, harmonic = divmod(k, part.n_harmonics)
                period = part.period_days / (harmonic + 1)
                name = f"{('sin', 'cos')[wave]}(2π {column.name} / {period:.6g})"
                own[name] = unit[k] / (harmonic + 1)
        elif isinstance(part, Month):
            origin[places] = 0
            own = {term.format(column.name): unit[k] for k, term in enumerate(part.terms)}
        for name, step in own.items():
            terms.append((part.column, name, np.zeros_like(origin)))
            terms[-1][2][places] = step
    _, names, steps = zip(*sorted(terms, key=lambda term: term[0]), strict=True)
    return list(names), (origin + np.array(steps)).T
