"""Which likelihood a fit uses."""

from credenet._arrays import FloatArray
from credenet._auto.noise import choose_noise
from credenet._auto.options import Options
from credenet._auto.problem import Problem
from credenet._data.rows import Rows
from credenet._data.schema import Schema
from credenet._data.targets import Targets
from credenet._errors import CredenetError, argument
from credenet._model.likelihoods import NOISE_MODELS, FixedGaussian, Logistic, Softmax


def pose_problem(
    schema: Schema, rows: Rows[FloatArray], targets: Targets, options: Options
) -> tuple[Problem, str | None]:
    """Give the rows their likelihood, and name its noise model if it has one."""
    if targets.classes:
        n_classes = len(targets.classes)
        likelihood = Logistic() if n_classes == 2 else Softmax(n_classes)
        return Problem(schema, rows, likelihood, None), None
    noise = options.noise
    if options.noise_precision is not None:
        if noise not in ("auto", "constant"):
            raise CredenetError(
                "noise_precision fixes a constant Gaussian noise, which ",
                argument("noise", noise),
                " is not. Leave one of the two out.",
            )
        fixed = FixedGaussian.set_up(rows.y, rows.weights, precision=options.noise_precision)
        return Problem(schema, rows, *fixed), "constant"
    if noise == "auto":
        noise = "constant" if options.method == "evidence" else choose_noise(schema, rows, options)
    return Problem(schema, rows, *NOISE_MODELS[noise](rows.y, rows.weights)), noise
