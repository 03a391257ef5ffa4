"""The program of a prediction, recorded by asking the model about a stand-in for a table."""

from collections.abc import Sequence

import numpy as np

from credenet._arrays import Array, FloatArray
from credenet._export.fields import Field
from credenet._export.graph import Node
from credenet._export.program import Program, compile_graph
from credenet._fitted.model import FittedModel


def prediction_program(
    model: FittedModel, fields: Sequence[Field], levels: FloatArray, *, with_survival: bool = False
) -> Program:
    """Each result has shape (targets or classes, rows).

    A regressor's program ``with_survival`` has one more input, and the chance of exceeding it.
    """
    columns: list[Array] = [np.zeros(1)] * len(model.schema.columns)
    for at, field in enumerate(fields):  # An emitter supplies each as `Schema.read` would.
        columns[field.position] = Node("input", (1,), field=at)
    table, level = np.stack(columns).T, float(np.ptp(levels))
    results: dict[str, Array]
    if model.is_classifier:
        classes = model.probabilities(table)
        results, (lower, upper) = {"proba": classes.proba}, classes.interval(level)
    else:
        numbers = model.numbers(table)
        names = "mean", "std", "noise_std", "model_std"
        results = {name: getattr(numbers, name) for name in names}
        lower, upper = numbers.interval(level)
    results |= {"lower": lower, "upper": upper}
    if with_survival:
        limit: Array = Node("input", (1,), field=len(fields))
        results["survival"] = numbers.survival(np.stack([limit] * len(model.output_names)).T)
    is_flat = model.has_one_output
    return compile_graph({name: one[None] if is_flat else one.T for name, one in results.items()})
