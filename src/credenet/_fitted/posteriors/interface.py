"""What every posterior offers, so that nothing downstream asks which engine made it."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

from credenet._arrays import FloatArray


class Ensemble(NamedTuple):
    """Equally probable sets of likelihood parameters. Their mixture is the prediction.

    ``outputs`` has shape (parameters, members, targets, rows). A member may stand for a whole
    Gaussian distribution of weights. Its scale output then includes their spread, and
    ``weight_variance``, of shape (members, targets, rows), says how much of its variance is that
    spread and not noise.
    """

    outputs: FloatArray
    weight_variance: FloatArray | None = None


@runtime_checkable
class Posterior(Protocol):
    """A distribution over functions of encoded ``inputs``, which have shape (inputs, rows)."""

    @property
    def n_members(self) -> int:
        """The size of the members axis of an ensemble."""

    def ensemble(self, inputs: FloatArray) -> Ensemble:
        """Each row's predictive mixture."""

    def central_outputs(self, inputs: FloatArray) -> FloatArray:
        """The kept networks' plain outputs, (parameters, networks, targets, rows).

        They give a regression's exact mean without the cost of its error bars.
        """

    def draw_outputs(self, inputs: FloatArray, n_draws: int, seed: int) -> FloatArray:
        """Outputs (parameters, n_draws, targets, rows) of whole functions drawn at random.

        The same seed gives the same functions, so that rows can come in chunks.
        """

    def sampled(self) -> Any:
        """The same as a `SampledPosterior` of whole networks, each of which can then be changed."""

    def thinned(self, n_networks: int) -> "Posterior":
        """The same posterior, represented by at most this many of its networks."""
