"""What the user asked of a fit."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

METHODS = ("auto", "hmc", "evidence", "minibatch")


@dataclass(frozen=True)
class Options:
    """The user's arguments, checked. None and "auto" leave a choice open."""

    hidden_layer_sizes: tuple[int, ...] | None = None
    activation: str | None = None
    ard: bool = True
    prior_precision: float | None = None
    effort: float = 1.0
    n_jobs: int | None = -1
    seed: int = 0
    progress: Callable[[float], None] | None = None
    method: str = "auto"
    noise: str = "auto"
    noise_precision: float | None = None
    bounds: tuple[float, float] | None = None  # infinite on an open side
    monotonic: Mapping[int, int] = field(default_factory=dict)  # 1 or -1, by column
    is_open: bool = False  # whether the engine and the design were both left to `fit_model`

    @property
    def is_linear(self) -> bool:
        return self.hidden_layer_sizes == ()
