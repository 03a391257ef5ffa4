"""The yield: what share of parts meet two limits at once, when the oven wanders from its setting?

The setting that looks best on paper is near a cliff. The process is simulated, so the truth is
known. Run as: python tolerances.py [FOLDER]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

from credenet import BayesianMLPRegressor

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

LOWER, UPPER, OVEN_STD = {"hardness": 50}, {"warp": 1.0}, 5.0
rng = np.random.default_rng(0)


def make(heat):
    """A part that comes out harder than expected also warps more."""
    noise = rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], len(heat))
    hardness = 52 + 0.12 * (heat - 190) + 1.2 * noise[:, 0]
    warp = 0.6 + 0.2 * np.logaddexp(0, (heat - 207) / 1.5) + 0.05 * noise[:, 1]
    return pl.DataFrame({"hardness": hardness, "warp": warp})


def true_yield(setting):
    parts = make(rng.normal(setting, OVEN_STD, 20_000))
    return ((parts["hardness"] >= LOWER["hardness"]) & (parts["warp"] <= UPPER["warp"])).mean()


heats = rng.uniform(165, 225, 400)
model = BayesianMLPRegressor(method="evidence", effort=0.1).fit({"heat": heats}, make(heats))
settings = {"heat": np.arange(180.0, 213.0)}
nominal = model.predict_distribution(settings).probability(LOWER, UPPER)
scattered = model.predict_distribution(settings, x_std={"heat": OVEN_STD}).probability(LOWER, UPPER)
truth = [true_yield(setting) for setting in settings["heat"]]
for name, at in (("on paper", nominal.argmax()), ("with scatter", scattered.argmax())):
    print(
        f"Best {name}: {settings['heat'][at]:.0f} °C. Nominal yield {nominal[at]:.3f}, with "
        f"scatter {scattered[at]:.3f}, truly {truth[at]:.3f}."
    )

figure, ax = plt.subplots(figsize=(6, 3.6), layout="constrained")
ax.plot(settings["heat"], nominal, label="if the oven held its setting")
ax.plot(settings["heat"], scattered, label=f"if it scatters by {OVEN_STD:.0f} °C")
ax.plot(settings["heat"], truth, "k.", label="the truth, with scatter")
ax.set(xlabel="setting, °C", ylabel="share within both limits")
ax.legend()
figure.savefig(folder / "tolerances.png", dpi=130)
