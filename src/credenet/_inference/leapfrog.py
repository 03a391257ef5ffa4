"""The leapfrog integrator of Hamiltonian dynamics, which every sampler here runs."""

from collections.abc import Callable, Iterable
from typing import Any


def leapfrog(
    kick: Callable[[Any, Any], None],
    drift: Callable[[Any], None],
    step_size: Any,
    n_steps: Any,
    loop: Callable[[Any, Any], Iterable[Any]] = range,
) -> None:
    """Take ``n_steps`` steps, as in Neal's "MCMC using Hamiltonian dynamics" (2011), figure 2.

    ``kick(time, step)`` does ``momentum -= time * gradient of the energy at the position``, and
    ``drift(time)`` does ``position += time * momentum / mass``. Each keeps volume, and the sequence
    is the same backwards. So an acceptance test can correct for the error of finite steps.

    The prior scales run this as it stands. For the weights, `compiled.trajectory` turns it into
    machine code, by passing a ``loop`` that is traced.
    """
    kick(step_size * 0.5, 0)
    for step in loop(1, n_steps):
        drift(step_size)
        kick(step_size, step)
    drift(step_size)
    kick(step_size * 0.5, n_steps)
