"""The posterior of a radial basis function model."""

from dataclasses import dataclass, replace
from typing import Self

from credenet._arrays import FloatArray
from credenet._fitted.posteriors.interface import Ensemble
from credenet._fitted.posteriors.linearized import LinearizedPosterior
from credenet._fitted.posteriors.sampled import SampledPosterior
from credenet._model.radial_basis import RadialBasis
from credenet._records import record


@record("posterior.radial")
@dataclass(frozen=True)
class RadialPosterior:
    """A ``linear`` model's posterior, reached through a fixed ``basis``."""

    basis: RadialBasis
    linear: LinearizedPosterior

    def __post_init__(self) -> None:
        if self.linear.members[0].network.n_inputs != len(self.basis.centers) + 1:
            raise ValueError("the weights do not fit the basis")

    @property
    def n_members(self) -> int:
        return self.linear.n_members

    def ensemble(self, inputs: FloatArray) -> Ensemble:
        return self.linear.ensemble(self.basis(inputs))

    def central_outputs(self, inputs: FloatArray) -> FloatArray:
        return self.linear.central_outputs(self.basis(inputs))

    def draw_outputs(self, inputs: FloatArray, n_draws: int, seed: int) -> FloatArray:
        return self.linear.draw_outputs(self.basis(inputs), n_draws, seed)

    def sampled(self) -> SampledPosterior:
        chains = self.linear.sampled().chains
        return SampledPosterior(tuple(replace(chain, front=self.basis) for chain in chains))

    def thinned(self, n_networks: int) -> Self:
        return self
