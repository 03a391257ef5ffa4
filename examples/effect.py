"""An average effect: does the treatment help, when the sicker patients are the ones who get it?

The raw comparison has the wrong sign. The patients are simulated, so the truth is known.
Run as: python effect.py [FOLDER]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl

from credenet import BayesianMLPRegressor, average_effect

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

TRUE_EFFECT = 4.0
rng = np.random.default_rng(0)
age, severity = rng.normal(60, 10, 400), rng.normal(size=400)
treated = 1.2 * severity + 0.04 * (age - 60) > rng.logistic(size=400)
health = 70 - 6 * severity - 2 * severity**2 - 0.2 * (age - 60) + rng.normal(0, 4, 400)
X = pl.DataFrame({"treated": np.where(treated, "yes", "no"), "age": age, "severity": severity})
y = pl.Series("health", health + TRUE_EFFECT * treated)

raw = y.filter(treated).mean() - y.filter(~treated).mean()
model = BayesianMLPRegressor(method="evidence", effort=0.1).fit(X, y)
effect = average_effect(model, X, y, "treated")
print(f"The treated differ from the others by {raw:.1f}. The true effect is {TRUE_EFFECT}.")
print(effect)

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
for label, rows in (("untreated", ~treated), ("treated", treated)):
    left.scatter(severity[rows], y.filter(rows), s=8, label=label)
left.set(xlabel="severity", ylabel="health", title="The sicker are treated more often")
left.legend()
right.plot([raw, effect.estimate], ["raw difference", "average effect"], "o", color="black")
right.plot(effect.interval(0.9), [1, 1], color="black")
right.axvline(TRUE_EFFECT, linestyle=":", color="grey", label="truth")
right.set(xlabel="change in health", ylim=(-0.5, 1.5))
right.legend(loc="lower center")
figure.savefig(folder / "effect.png", dpi=130)
