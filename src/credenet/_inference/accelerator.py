"""Trajectories on a GPU or TPU, where JAX is installed with the plugin for one.

JAX compiles `leapfrog.leapfrog` as it stands. One small network cannot fill such a device, so the
chains run in threads, and all of them hand over their next trajectory together.
"""

import functools
import importlib.util
import os
import threading
from typing import Any

import numpy as np

from credenet._arrays import Array
from credenet._inference.kernel.kernel import Kernel
from credenet._inference.kernel.passes import TILE
from credenet._inference.leapfrog import Dynamics, Endpoint, leapfrog
from credenet._model.model import Data

_first_process = functools.cache(os.getpid)


def has_accelerator() -> bool:
    # JAX takes a second to import, and its threads do not survive a fork.
    has_plugin = any(map(importlib.util.find_spec, ("jax_plugins", "libtpu")))
    if not (has_plugin and importlib.util.find_spec("jax") and _first_process() == os.getpid()):
        return False
    import jax

    return jax.default_backend() != "cpu"


class Lockstep:
    """An integrator for ``n_chains`` threads, which must all call it equally often."""

    def __init__(self, kernel: Kernel, n_chains: int) -> None:
        import jax

        rows = np.arange(kernel.n_tiles * TILE)
        inputs, targets, weights = kernel.data.take(rows % kernel.data.n_rows)
        data = Data(inputs.toarray(), targets, weights * (rows < kernel.data.n_rows))
        run = jax.vmap(functools.partial(_trajectory, kernel), in_axes=(None, 0, 0, 0))
        self._run = functools.partial(jax.jit(run), jax.device_put(data))
        self._starts: list[Any] = [None] * n_chains
        self._ends: list[Endpoint] = []
        self.barrier = threading.Barrier(n_chains, self._integrate)

    def leapfrog(self, chain: int, weights: Array, momentum: Array, dynamics: Dynamics) -> Endpoint:
        self._starts[chain] = weights, momentum, dynamics
        self.barrier.wait()
        return self._ends[chain]

    def _integrate(self) -> None:
        import jax

        ends = self._run(*jax.tree.map(lambda *leaves: np.stack(leaves), *self._starts))
        self._ends = list(map(Endpoint._make, zip(*map(np.asarray, ends), strict=True)))


def _trajectory(
    kernel: Kernel, data: Data, weights: Array, momentum: Array, dynamics: Dynamics
) -> Endpoint:
    import jax
    import jax.numpy as jnp

    def error_and_gradient(weights: Array, batch: Array) -> tuple[Array, Array]:
        scale, rows = kernel.n_tiles / len(batch), (batch[:, None] * TILE + np.arange(TILE)).ravel()
        error, gradient = kernel.model.error_and_gradient(
            jnp, weights, data if scale == 1 else data.take(rows)
        )
        return error * scale, gradient * scale

    # A GPU would otherwise round its products to 10 bits, which ruins the energy.
    with jax.default_matmul_precision("highest"):
        network, loop = kernel.model.network, jax.lax.fori_loop
        return leapfrog(network, error_and_gradient, weights, momentum, dynamics, jnp, loop)
