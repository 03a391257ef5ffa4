"""A posterior with given outputs, for testing what is built on top of one."""

from dataclasses import dataclass

import numpy as np

from credenet._fitted.posteriors.interface import Ensemble
from credenet._fitted.predictor import Predictor


@dataclass
class FakePosterior:
    """Its one input is a row's index into ``outputs``, (parameters, members, targets, rows)."""

    outputs: np.ndarray
    weight_variance: np.ndarray | None = None
    n_ensembles: int = 0

    @property
    def n_members(self):
        return self.outputs.shape[1]

    def encode(self, table):
        return table.T.astype(int)

    def central_outputs(self, inputs):
        return self.outputs[..., inputs[0]]

    def ensemble(self, inputs):
        self.n_ensembles += 1
        spread = None if self.weight_variance is None else self.weight_variance[..., inputs[0]]
        return Ensemble(self.central_outputs(inputs), spread)

    def draw_outputs(self, inputs, n_draws, seed):
        members = np.random.default_rng(seed).integers(self.n_members, size=n_draws)
        return self.central_outputs(inputs)[:, members]


def fake_predictor(outputs, weight_variance=None):
    """A predictor, and the table that asks it for every row."""
    posterior = FakePosterior(outputs, weight_variance)
    table = np.arange(outputs.shape[-1], dtype=float)[:, None]
    return Predictor(posterior, posterior, likelihood=None), table
