"""What a network believes before it has seen any data."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from credenet._arrays import FloatArray
from credenet._checks import whole_number
from credenet._errors import CredenetError
from credenet._model.activations import ACTIVATIONS
from credenet._model.jacobian import row_chunks
from credenet._model.network import Network


def sample_prior(
    X: ArrayLike,
    n_functions: int = 1,
    *,
    n_hidden: int = 400,
    input_std: ArrayLike = 8.0,
    bias_std: float = 4.0,
    output_std: float = 0.05,
    activation: str = "tanh",
    random_state: int | np.random.Generator | np.random.RandomState | None = None,
) -> FloatArray:
    """Draw random functions from a network with one hidden layer and Gaussian weights.

    With tanh units and one input, a function has a vertical scale of
    ``sqrt(n_hidden) * output_std``, varies over a range of ``bias_std / input_std`` about zero,
    and has a shortest length scale of ``1 / input_std``.

    Parameters
    ----------
    X : array of shape (points,) or (points, inputs)
        Where to evaluate the functions. It is used as it is, with no standardising.
    n_functions, n_hidden : int
        How many functions to draw, and how many hidden units each has.
    input_std : float or array of shape (inputs,)
        The standard deviation of the weights from the inputs. Zero switches an input off.
    bias_std, output_std : float
        That of the hidden units' biases, and that of the weights to the output, which has no bias.
    activation : {"tanh", "logistic", "silu", "relu"}
    random_state : int, NumPy generator or None
        The same seed gives the same functions, whatever the points.

    Returns
    -------
    array of shape (n_functions, points)
    """
    inputs = _read_points(X)
    n_functions = whole_number("n_functions", n_functions)
    n_hidden = whole_number("n_hidden", n_hidden)
    input_stds = np.atleast_1d(input_std)
    if input_stds.shape not in ((1,), (len(inputs),)):
        raise CredenetError(
            f"input_std has shape {input_stds.shape}. Give one number, or one for each of the "
            f"{len(inputs)} inputs."
        )
    stds = [("input_std", std) for std in input_stds.tolist()]
    for name, std in (*stds, ("bias_std", bias_std), ("output_std", output_std)):
        if not isinstance(std, Real) or not 0 <= float(std) < math.inf:
            raise CredenetError(f"{name} is {std!r}. Give zero or a positive number.")
    if activation not in ACTIVATIONS:
        raise CredenetError(f"activation is {activation!r}. Use one of {', '.join(ACTIVATIONS)}.")

    network = Network(len(inputs), (n_hidden,), activation, n_outputs=1)
    scales = np.zeros(network.n_weights)
    hidden, output = network.matrices(scales)
    hidden[:, :-1], hidden[:, -1], output[:, :-1] = input_stds, bias_std, output_std

    rng = np.random.default_rng(random_state)
    functions = np.empty((n_functions, inputs.shape[1]))
    for function in functions:
        weights = scales * rng.standard_normal(len(scales))
        for points in row_chunks(len(function), n_hidden):
            function[points] = network.forward(weights, inputs[:, points]).outputs[0]
    return functions


def _read_points(X: ArrayLike) -> FloatArray:
    """The points as the network takes them, of shape (inputs, points)."""
    try:
        points = np.asarray(X, dtype=float)
    except (TypeError, ValueError) as error:
        raise CredenetError(f"X is not an array of numbers ({error}).") from None
    if points.ndim not in (1, 2) or points.size == 0 or not np.isfinite(points).all():
        raise CredenetError(
            f"X has shape {points.shape}. Give finite numbers, of shape (points,) or "
            "(points, inputs)."
        )
    return points.reshape(len(points), -1).T
