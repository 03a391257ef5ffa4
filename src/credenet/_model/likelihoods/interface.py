"""What every likelihood offers, so that no caller has to ask which one it has."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple, Self

import numpy as np

from credenet._arrays import Array, BoolArray, FloatArray, floats
from credenet._errors import CredenetError, Notice, argument
from credenet._model.likelihoods.components import Components
from credenet._model.likelihoods.tails import Tail
from credenet._model.scaling import TargetScaling
from credenet._row_fields import CONDITIONS, FIELDS, SIZES

# The side of a value that lies between two limits. See `NoiseModel.as_limits`.
INTERVAL = 2.0

InUnits = Callable[[FloatArray], FloatArray]  # from standardised targets to the user's own


class Parameter(NamedTuple):
    """One of a likelihood's own parameters, which the network supplies as an output.

    Outputs with the same ``role`` get the same kind of prior. One that does not vary is the
    same for every row. ``start`` is the centre of the prior on the output's intercept.
    """

    role: Literal["location", "scale", "skew", "proportion", "tail"]
    varies: bool
    start: float = 0.0


class Likelihood(ABC):
    """The distribution of standardised targets, given a network's outputs.

    ``outputs`` has shape (parameters, ..., targets, rows) and ``targets`` (targets, rows).
    Implementations are frozen dataclasses. `log_density`, `gradient` and all that they call are
    compiled for the samplers, and so use only elementary operations, with no branch on a value.

    A parameter that does not vary still arrives with the full shape, repeated along the rows.
    Costly functions of it may be computed on ``[..., :1]`` and broadcast. Its gradient is given
    row by row like any other, and only its sum over the rows has a meaning.

    Attributes
    ----------
    is_numeric
        Whether the targets are numbers, and not classes.
    n_classes
        How many classes there are, or else zero.
    is_discrete
        Whether it gives probabilities to whole numbers, and not a density.
    is_multimodal
        Whether it is meant for rows that have several separate answers.
    is_shift_invariant
        Whether adding one number to all the outputs changes nothing.
    is_mean_linear
        Whether the expectation moves as the locations do, so that their scatter leaves it alone.
    support
        The least and the greatest that a prediction can be, in the user's units.
    bounds, standard_bounds
        The user's bounds, infinite on an open side, and the same in standardised units, of shape
        (2, targets, 1). Each has a probability of its own.
    fields
        The names of the row fields that it was fitted with.
    """

    is_numeric = False
    n_classes = 0
    is_discrete = False
    is_gaussian = False
    is_multimodal = False
    is_shift_invariant = False
    is_mean_linear = False
    support = (-math.inf, math.inf)
    bounds: tuple[float, float] | None = None
    standard_bounds: FloatArray | None = None
    fields: tuple[str, ...] = ()

    @property
    @abstractmethod
    def parameters(self) -> tuple[Parameter, ...]:
        """The outputs needed for each target, with those that vary first."""

    @abstractmethod
    def log_density(self, outputs: Array, targets: Array) -> Array:
        """The normalised log density, of shape (..., targets, rows)."""

    @abstractmethod
    def gradient(self, outputs: Array, targets: Array) -> Array:
        """The derivative of ``log_density`` in each output, shaped like ``outputs``."""

    @abstractmethod
    def curvature(self, outputs: FloatArray) -> FloatArray:
        """The diagonal of the Fisher information, or a positive stand-in, shaped like outputs."""

    @abstractmethod
    def expectations(self, outputs: FloatArray) -> FloatArray:
        """The standardised means or the class probabilities, (..., targets or classes, rows)."""

    def moments(self, outputs: FloatArray) -> tuple[Array, Array]:
        """The mean and the variance of each class's indicator, or of each target before bounds."""
        chances = self.expectations(outputs)
        return chances, chances * (1 - chances)

    def at_rows(self, targets: Array) -> Self:
        """The likelihood with all that is known of each row built in, for `curvature` and means."""
        return self

    def observations(
        self, scaling: TargetScaling | None, y: FloatArray, fields: Mapping[str, FloatArray]
    ) -> FloatArray:
        """The ``targets``, from ``fit``'s ``y`` and row fields. NaN stays NaN."""
        return y.T if scaling is None else scaling.standardize(y)

    def values(self, targets: Array) -> Array:
        """The values themselves, (targets, rows), where ``targets`` may hold more about them."""
        return targets

    def is_exact(self, targets: FloatArray) -> BoolArray:
        """Which values were measured, and are not just limits."""
        return np.ones(targets.shape, bool)

    def as_locations(self, targets: FloatArray) -> FloatArray:
        """The location outputs that each row alone points to, (locations * targets, rows).

        A weak prior keeps them finite for a class or a count of zero. They are found by Fisher's
        scoring, and give least squares something to fit.
        """
        outputs = np.zeros((len(self.parameters), *targets.shape[-2:]))
        outputs += np.array([parameter.start for parameter in self.parameters])[:, None, None]
        is_location = np.array([parameter.role == "location" for parameter in self.parameters])
        for _ in range(8):
            pulls = self.gradient(outputs, targets) - outputs / 4
            steps = pulls / (self.at_rows(targets).curvature(outputs) + 1 / 4)
            outputs[is_location] += 0.7 * steps[is_location].clip(-1.5, 1.5)
        return floats(outputs[is_location].reshape(-1, targets.shape[-1]))

    def fisher_roots(self, outputs: FloatArray) -> Iterator[FloatArray]:
        """Vectors v, each (network outputs, rows), whose v vᵀ sum to each row's information."""
        roots = np.sqrt(self.curvature(outputs)).reshape(-1, outputs.shape[-1])
        for indicator in np.eye(len(roots)):
            yield indicator[:, None] * roots

    def for_evidence(self) -> "Likelihood | None":
        """What the evidence engine's weights are trained on. None if the engine does not suit."""
        return None

    @property
    def learned_noise_floor(self) -> FloatArray | None:
        """The least noise, (targets, 1), if the evidence engine is to estimate one noise level."""
        return None

    def scale_output(self, variance: FloatArray) -> FloatArray:
        """The output that gives that noise this ``variance``, or its floor if that is more."""
        assert self.learned_noise_floor is not None
        return 0.5 * np.log(np.maximum(variance - self.learned_noise_floor**2, 1e-30))

    @property
    def plain(self) -> "NoiseModel | None":
        """The noise model of the underlying value, without bounds or fields. Classes have none."""
        return None

    def as_noise(self) -> "NoiseModel":
        """Itself, for work that only a regression has."""
        raise TypeError("Classes have no noise model.")

    @property
    def is_censored(self) -> bool:
        """Whether limits hid some training values, or selected them."""
        return not set(self.fields) <= set(CONDITIONS)

    def linear_predictor(self, locations: FloatArray, in_units: InUnits) -> FloatArray:
        """What the location outputs stand for: the target, or its logarithm or log odds."""
        return in_units(locations)

    def widened(self, outputs: FloatArray, variance: FloatArray) -> FloatArray:
        """Outputs that take in Gaussian scatter of the locations, if they have a way to.

        ``variance``, (..., targets, rows), is in the units of the location outputs.
        """
        return outputs

    def doubted(self, outputs: FloatArray, variance: FloatArray) -> FloatArray:
        """Like `widened`, for doubt, which should not inflate a mean that has a log link."""
        return self.widened(outputs, variance)


class NoiseModel(Likelihood):
    """A likelihood for numeric targets. Each has a ``set_up``, which `NOISE_MODELS` lists.

    It ``takes`` some of the row fields, and perhaps bounds. A fit refuses the others by name.
    """

    is_numeric = True
    is_mean_linear = True
    takes: tuple[str, ...] = ("bounds", "censored", "y_upper", "entry", "y_std")

    @property
    @abstractmethod
    def name(self) -> str:
        """The value of the ``noise`` argument that asks for it."""

    @property
    @abstractmethod
    def description(self) -> str:
        """Words for a report, to follow "The noise is"."""

    @property
    def plain(self) -> "NoiseModel":
        return self

    def as_noise(self) -> Self:
        return self

    def refuse_others(self, names: Iterable[str]) -> None:
        """Raise an error for any row field, or ``"bounds"``, that it does not take."""
        for name in (name for name in names if name not in self.takes):
            own = Notice.of(argument("noise", self.name), f", which is {self.description}")
            why = Notice.of(" does not go with counts under ", own, ". Leave it out.")
            if name in SIZES:
                right = Notice.of(" is for counts under ", argument("noise", FIELDS[name].size_for))
                why = Notice.of(right, ", and not for ", own, ". Leave one out.")
            raise CredenetError(argument(name), why)

    def as_limits(
        self, y: FloatArray, censored: FloatArray | None, y_upper: FloatArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """What observations in the user's units say of the value that the noise model describes.

        That is at least the limit where the side is 1, at most the limit where it is -1, equal to
        it where the side is 0, and between it and ``y_upper`` where the side is `INTERVAL`.
        """
        low, high = self.bounds or (-math.inf, math.inf)
        stated = np.zeros_like(y) if censored is None else censored
        if y_upper is not None:  # An interval that reaches a bound is open on that side.
            ends = [y_upper >= high, y <= low]
            stated = np.where(y_upper > y, np.select(ends, [1.0, -1.0], INTERVAL), stated)
            y = np.where((y_upper > y) & (stated < 0), y_upper, y)
        at_low, at_high = (y <= low) & (stated <= 0), (y >= high) & (stated >= 0)
        # A count that is above k is at least k + 1.
        limits = np.where(at_low | at_high, y, y + stated) if self.is_discrete else y
        return limits, np.select([at_low, at_high], [-1.0, 1.0], stated)

    def as_entries(self, entry: FloatArray) -> FloatArray:
        """What each value is known to exceed, or minus infinity where that rules nothing out.

        An amount that enters at the start of its range was followed throughout. A count that
        passed zero is at least one.
        """
        if self.is_discrete:
            return np.where(entry < self.support[0], -np.inf, np.floor(entry))
        return np.where(entry <= self.support[0], -np.inf, entry)

    def expectations(self, outputs: FloatArray) -> FloatArray:
        return floats(outputs[0])

    def moments(self, outputs: FloatArray) -> tuple[Array, Array]:
        components, weights = self.components(outputs)
        means, variances = components.moments()
        mean = np.sum(weights * means, axis=0)
        return mean, np.sum(weights * (variances + (means - mean) ** 2), axis=0)

    @abstractmethod
    def components(self, outputs: FloatArray) -> tuple[Components, FloatArray]:
        """The distribution as a weighted sum of plain ones, and their weights.

        Both broadcast to (parts, ..., targets, rows). They know nothing of any bounds.
        """

    def log_tail(self, outputs: Array, limits: Array, side: Array) -> Tail:
        """``log P(Y > limit)`` where ``side`` is 1, or ``log P(Y <= limit)`` where it is -1.

        The slope is the derivative in each output, shaped like ``outputs``. Only a noise model that
        `takes` limits needs it.
        """
        raise NotImplementedError

    @abstractmethod
    def given(self, conditions: Mapping[str, Array]) -> Self:
        """The same for rows with these standardised `CONDITIONS`, each (targets, rows)."""

    def widened(self, outputs: FloatArray, variance: FloatArray) -> FloatArray:
        """``exp(2 scale) += variance``"""
        with np.errstate(divide="ignore"):
            log_variance = np.log(variance)
        return np.stack(
            [
                0.5 * np.logaddexp(2 * output, log_variance) if role == "scale" else output
                for output, (role, _, _) in zip(outputs.astype(float), self.parameters, strict=True)
            ]
        )
