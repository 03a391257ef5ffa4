"""The one function that JAX compiles: a leapfrog trajectory.

Random draws, acceptance and adaptation all stay in NumPy. They run once per trajectory, and
compiling them would take longer than a small fit does.
"""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from credenet._arrays import Array
from credenet._inference.sampling.leapfrog import Arrival, Integrator, Launch, trajectory
from credenet._model.model import Data, Model
from credenet._model.network import Network


def has_accelerator() -> bool:
    return jax.default_backend() != "cpu"


def compiled_integrator(
    model: Model, tiles: Data, *, batched: bool = False, hasty: bool = False
) -> Integrator:
    """Bind the compiled trajectory to data.

    If ``batched``, a launch has a first axis of chains. A ``hasty`` compilation takes half the
    time, and its code a fifth more.
    """
    fields = vars(model.likelihood)
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    settings = tuple((name, value) for name, value in fields.items() if name not in arrays)
    kind: Any = type(model.likelihood)
    if "noise" in fields:  # A wrapper's arrays become constants of code that is its own.
        arrays, settings, kind = {}, (), lambda: model.likelihood
    run = _compile(model.network, kind, settings, tiles.inputs.shape, batched, hasty)
    on_device = jax.device_put((arrays, tiles))
    return lambda launch: Arrival(*map(np.asarray, run(*on_device, launch)))


def stack(launches: Sequence[Any]) -> Launch:
    stacked: Launch = jax.tree.map(lambda *leaves: np.stack(leaves), *launches)
    return stacked


# The shape is in the key so that dropping an entry frees all the code compiled for it.
@functools.lru_cache(maxsize=16)
def _compile(
    network: Network,
    kind: Any,
    settings: tuple[Any, ...],
    shape: tuple[int, ...],
    batched: bool,
    hasty: bool,
) -> Any:
    def run(arrays: dict[str, Array], tiles: Data, launch: Launch) -> Arrival:
        model = Model(network, kind(**dict(settings), **arrays))
        # A GPU would otherwise round its products to 10 bits, which ruins the energy.
        with jax.default_matmul_precision("highest"):
            return trajectory(jnp, jax.lax.fori_loop, model, tiles, launch)

    # The chains already fill the cores, also while they compile.
    wanted = {"xla_cpu_multi_thread_eigen": False, "xla_cpu_parallel_codegen_split_count": 1}
    if hasty:
        wanted["xla_cpu_use_fusion_emitters"] = False
    options = {name: value for name, value in wanted.items() if _is_known_option(name, value)}
    function = jax.vmap(run, in_axes=(None, None, 0)) if batched else run
    return jax.jit(function, compiler_options=options)


@functools.cache
def _is_known_option(name: str, value: int) -> bool:
    """XLA's options come and go between releases, and these only affect speed."""
    try:
        jax.jit(lambda: None, compiler_options={name: value}).lower().compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True
