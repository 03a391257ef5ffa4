"""Setting a noise model up for the way in which the targets were measured."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from credenet._arrays import FloatArray
from credenet._data.rows import Rows
from credenet._errors import CredenetError, Notice, Phrase, argument
from credenet._model.likelihoods import (
    NOISE_MODELS,
    FixedGaussian,
    Likelihood,
    Measured,
    NoiseModel,
)
from credenet._model.scaling import TargetScaling, refuse_values, tallies
from credenet._problem.options import Options
from credenet._row_fields import SIZES

# An end is piled up if it holds this many rows, this share of all, and this many times as many as
# the fullest of the values next to it. A count's zeros, or a short scale's ends, rise more gently.
_FEWEST_IN_PILE = 10
_LEAST_PILE_SHARE = 0.02
_PILE_RATIO = 8
_N_NEIGHBOURS = 10


def set_up_noise(name: str, rows: Rows[Any], options: Options) -> tuple[NoiseModel, TargetScaling]:
    """The noise model of this name and its scaling. Refuses rows that it could not have made."""
    extras = [*rows.fields, *["bounds"] * (options.bounds is not None)]
    if extras and options.method == "evidence":
        raise CredenetError(
            "The evidence approximation takes only exact values with one level of Gaussian noise, "
            "and so not ",
            Phrase("censored", "censored ones") if "censored" in extras else argument(extras[0]),
            ". Fit a perceptron with ",
            argument("method", "hmc"),
            ".",
        )
    # A field that does not suit is the first thing to mend, whatever the values are.
    NOISE_MODELS[name](np.ones((1, 1)), None, np.ones(1))[0].refuse_others(extras)
    noise, scaling = _plain_noise(name, rows, options)
    if not extras:
        return noise, scaling
    bounds = options.bounds
    if bounds is not None and noise.is_discrete:
        bounds = float(np.ceil(bounds[0])), float(np.floor(bounds[1]))
    measured = Measured(
        noise,
        bounds,
        None if bounds is None else scaling.standardize(np.array(bounds)[:, None]).T[..., None],
        tuple(rows.fields),
    )
    _refuse_impossible(measured, rows)
    _refuse_sizeless(measured, rows)
    return measured, scaling


def for_new_rows(likelihood: Likelihood, rows: Rows[Any]) -> Likelihood:
    """A fitted likelihood, for rows that may have been measured in other ways than in training."""
    if (noise := likelihood.plain) is None:
        return likelihood
    noise.refuse_others(rows.fields)
    for size in set(SIZES).intersection(likelihood.fields) - rows.fields.keys():
        raise CredenetError("The model was fitted with ", argument(size), ". Give it here too.")
    values = rows.plausible_y
    refuse_values(
        rows.y,
        (values < noise.support[0])
        | (values % 1 > 0 if noise.is_discrete else values == noise.support[0]),
        rows.weights,
        Notice.of(f"The model's noise is {noise.description}"),
        Notice.of("Correct the value, or fit again with this row among the others."),
    )
    measured = Measured(noise, likelihood.bounds, likelihood.standard_bounds, tuple(rows.fields))
    _refuse_impossible(measured, rows)
    return measured


def suggest_bounds(likelihood: Likelihood, rows: Rows[FloatArray]) -> tuple[Notice, ...]:
    """Point out an end of the range on which values pile up, as a cap or a floor makes them."""
    if not likelihood.is_numeric or likelihood.is_discrete or rows.y.shape[1] > 1:
        return ()
    if rows.y_upper is not None:  # The ends of intervals pile up by design.
        return ()
    exact = np.where(rows.is_range, np.nan, rows.y)
    [(values, counts)] = tallies(exact, rows.weights)
    if len(values) <= _N_NEIGHBOURS:
        return ()
    ends = list(likelihood.bounds or (-math.inf, math.inf))
    piles = []
    for end, inwards in enumerate((slice(None), slice(None, None, -1))):
        value, (pile, *neighbours) = values[inwards][0] + 0.0, counts[inwards][: _N_NEIGHBOURS + 1]
        least = max(
            _FEWEST_IN_PILE, _LEAST_PILE_SHARE * counts.sum(), _PILE_RATIO * max(neighbours)
        )
        if pile >= least and value != ends[end]:
            ends[end] = value
            piles.append(f"{pile / counts.sum():.0%} are exactly {value:.12g}")
    if not piles:
        return ()
    low, high = (f"{end:.12g}" if math.isfinite(end) else "" for end in ends)
    return (
        Notice.of(
            f"The target's values pile up at an end: {' and '.join(piles)}. If it cannot go "
            "beyond, fit again with ",
            Phrase(f"bounds=({low or None}, {high or None})", f"--bounds={low},{high}"),
            ", so that no prediction does either.",
            kind="bounds",
        ),
    )


def _plain_noise(name: str, rows: Rows[Any], options: Options) -> tuple[NoiseModel, TargetScaling]:
    y = rows.plausible_y
    if options.noise_precision is not None:
        return FixedGaussian.set_up(y, rows.weights, precision=options.noise_precision)
    sizes = [rows.fields[size] for size in SIZES if size in rows.fields]
    noise, scaling = NOISE_MODELS[name](y, rows.weights, *sizes[:1])
    if options.monotonic and not (noise.is_mean_linear or noise.is_discrete):
        # On a log scale the floor widens as the median nears zero, and turns the mean back up.
        noise = replace(noise, floor=np.zeros((y.shape[1], 1)))  # type: ignore[type-var]
    return noise, scaling


def _refuse_impossible(measured: Measured, rows: Rows[Any]) -> None:
    y, weights = rows.y, rows.weights
    low, high = measured.bounds or (-math.inf, math.inf)
    refuse_values(
        y,
        (y < low) | (y > high),
        weights,
        Notice.of(argument("bounds"), f" keeps the target between {low:.12g} and {high:.12g}"),
        Notice.of("Correct the value, or widen the bounds."),
    )
    limits, _ = measured.as_limits(y, rows.censored)
    refuse_values(
        y,
        (limits < 0) & measured.is_discrete,
        weights,
        Notice.of("A count cannot be below zero"),
        Notice.of("Do not mark it as censored."),
    )
    if rows.entry is not None and measured.is_discrete:
        refuse_values(
            y,
            limits <= measured.as_entries(rows.entry),
            weights,
            Notice.of("A count has to be above its ", argument("entry")),
            Notice.of("Give the greatest count that would have kept the row out of the table."),
        )


def _refuse_sizeless(measured: Measured, rows: Rows[Any]) -> None:
    y, weights, (_, sides) = rows.y, rows.weights, measured.as_limits(rows.y, rows.censored)
    is_sized = (sides == 0) | (rows.fields.get("y_upper", y) > y)
    is_sized &= ~np.isnan(y) & (weights > 0)[:, None]
    for target in np.flatnonzero(~is_sized.any(axis=0))[:1]:
        which = f"target {target} (counting from 0)" if y.shape[1] > 1 else "the target"
        if rows.censored is None:
            raise CredenetError(
                f"Every value of {which} lies on a bound. Widen the bounds, or fit a classifier."
            )
        raise CredenetError(
            f"Every value of {which} is censored, which leaves its size unknown. Add rows that "
            "were measured, and check that ",
            Phrase("censored is 0", "--censored is 0, or --event is 1,"),
            " for those.",
        )
