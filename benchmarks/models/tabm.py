"""TabM with piecewise-linear embeddings, in a size that a processor can train."""

from typing import Any

import numpy as np
import torch
from rtdl_num_embeddings import PiecewiseLinearEmbeddings, compute_bins
from tabm import TabM

from benchmarks.models.preparation import Predictor, Standardised, hold_out
from benchmarks.records import Job
from benchmarks.scoring import Floats, Gaussians


def train(X: Floats, y: Floats) -> Predictor:
    """Keep the epoch that does best on 20% of the rows, whose error is also the noise."""
    torch.manual_seed(0)
    X_fit, X_held, y_fit, y_held = (torch.tensor(part).float() for part in hold_out(X, y))
    embeddings = PiecewiseLinearEmbeddings(
        compute_bins(X_fit, 32), 8, activation=False, version="B"
    )
    network = TabM.make(
        n_num_features=X.shape[1], num_embeddings=embeddings, d_out=1, d_block=128, k=16
    )
    optimizer = torch.optim.AdamW(network.parameters(), lr=2e-3, weight_decay=3e-4)

    def predict(rows: Any) -> Floats:
        return network.eval()(torch.as_tensor(rows).float()).mean(dim=(1, 2)).detach().numpy()

    least, best_epoch, best = np.inf, 0, {}
    for epoch in range(300):
        for batch in torch.randperm(len(y_fit)).split(128):
            optimizer.zero_grad()
            ((network.train()(X_fit[batch])[..., 0] - y_fit[batch, None]) ** 2).mean().backward()
            optimizer.step()
        if (error := np.sqrt(np.mean((predict(X_held) - y_held.numpy()) ** 2))) < least:
            least, best_epoch = error, epoch
            best = {name: value.clone() for name, value in network.state_dict().items()}
        if epoch > best_epoch + 30:
            break
    network.load_state_dict(best)
    return lambda X: Gaussians.single(predict(X), float(least))


def build(job: Job) -> Any:
    return Standardised(train)
