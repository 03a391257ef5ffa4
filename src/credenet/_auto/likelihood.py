"""Which likelihood a fit uses."""

import math

from credenet._arrays import FloatArray
from credenet._auto.noise import choose_noise
from credenet._data.rows import Rows
from credenet._data.schema import Schema
from credenet._data.targets import Targets
from credenet._errors import CredenetError, argument
from credenet._model.likelihoods import ClassLikelihood, Logistic, Ordinal, Softmax
from credenet._problem.measurement import set_up_noise
from credenet._problem.options import Options
from credenet._problem.problem import Problem
from credenet._row_fields import FIELDS


def pose_problem(
    schema: Schema, rows: Rows[FloatArray], targets: Targets, options: Options
) -> tuple[Problem, str | None]:
    """Give the rows their likelihood, and name its noise model if it has one."""
    if targets.classes:
        return Problem(schema, rows, _class_likelihood(targets), None), None
    noise = dictated_noise(rows, options)
    # An exposure makes the targets counts, but they may still have extra zeros.
    may_have_zeros = noise == "count" and options.noise == "auto" and options.method != "evidence"
    if noise is None or may_have_zeros:
        noise = choose_noise(schema, rows, options)
    return Problem(schema, rows, *set_up_noise(noise, rows, options)), noise


def dictated_noise(rows: Rows[FloatArray], options: Options) -> str | None:
    """The noise model that the arguments leave as the only choice, if they do."""
    if options.noise_precision is not None:
        if options.noise not in ("auto", "constant"):
            raise CredenetError(
                "noise_precision fixes a constant Gaussian noise, which ",
                argument("noise", options.noise),
                " is not. Leave one of the two out.",
            )
        return "constant"
    if options.noise != "auto":
        return options.noise
    for noise in filter(None, (FIELDS[name].size_for for name in rows.fields)):
        return noise
    return "constant" if options.method == "evidence" else None


def stray_chance(problem: Problem, options: Options) -> float:
    """That the next value breaks a limit which all the rows kept, by Laplace's rule of succession.

    It is zero for a limit that the user stated, by naming the noise or by what was given with it.
    """
    noise = problem.likelihood.plain
    if noise is None or dictated_noise(problem.rows, options):
        return 0.0
    return (noise.support[0] > -math.inf) / (len(problem.rows) + 2)


def _class_likelihood(targets: Targets) -> ClassLikelihood:
    n_classes = len(targets.classes)
    if n_classes == 2:
        return Logistic()
    return Softmax(n_classes) if targets.order is None else Ordinal(targets.order)
