"""credenet with default arguments, on the table as it was read. An earlier release runs it too."""

import importlib
from typing import Any

from benchmarks.records import Job
from benchmarks.tables import TABLES
from credenet import BayesianMLPClassifier, BayesianMLPRegressor


def build(job: Job) -> Any:
    # The engines are imported inside fit, and no model is timed on its imports.
    importlib.import_module("credenet._auto.fit")
    arguments: dict[str, Any] = {"method": job.method, "effort": job.effort}
    estimator = BayesianMLPRegressor if TABLES[job.table].regression else BayesianMLPClassifier
    return estimator(**{name: value for name, value in arguments.items() if value is not None})
