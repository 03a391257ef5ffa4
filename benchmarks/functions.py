"""Standard test functions of the unit cube. Each takes points of shape (rows, dimensions)."""

import numpy as np

_HARTMANN_HEIGHTS = np.array([1.0, 1.2, 3.0, 3.2])
_HARTMANN_WIDTHS = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
_HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)
_BOREHOLE_LOW = np.array([0.05, 100, 63070, 990, 63.1, 700, 1120, 9855])
_BOREHOLE_HIGH = np.array([0.15, 50000, 115600, 1110, 116, 820, 1680, 12045])


def branin(points):
    """Negated, so that the best value is the highest: -0.398."""
    a, b = 15 * points[:, 0] - 5, 15 * points[:, 1]
    valley = b - 5.1 / (4 * np.pi**2) * a**2 + 5 / np.pi * a - 6
    return -(valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10)


def hartmann(points):
    """Four peaks in six dimensions, of which the highest is 3.322."""
    distances = np.sum(_HARTMANN_WIDTHS * (points[:, None] - _HARTMANN_CENTRES) ** 2, axis=2)
    return np.exp(-distances) @ _HARTMANN_HEIGHTS


def borehole(points):
    """The flow of water through a borehole between two aquifers."""
    values = _BOREHOLE_LOW + points * (_BOREHOLE_HIGH - _BOREHOLE_LOW)
    well, reach, upper, upper_head, lower, lower_head, length, conductivity = values.T
    spread = np.log(reach / well)
    resistance = 1 + 2 * length * upper / (spread * well**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (upper_head - lower_head) / (spread * resistance)


def mixture(points):
    """The strength of a blend of five shares: a Scheffé polynomial and one narrow synergy."""
    a, b, c, d, e = points.T
    synergy = np.exp(-25 * np.sum((points - [0.35, 0.1, 0.3, 0.2, 0.05]) ** 2, axis=1))
    return 4 * a + 6 * b + 3 * c + 2 * d + e + 14 * a * c - 9 * b * d + 20 * a * c * d + 3 * synergy


FUNCTIONS = {"Branin": (branin, 2), "Hartmann-6": (hartmann, 6), "borehole": (borehole, 8)}
