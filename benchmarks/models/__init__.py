"""The models under test.

Each module has ``build(job)``, which returns an object with ``fit(X, y)`` and either
``predict_distribution(X)`` or ``predict_proba(X)`` and ``classes_``. A module is imported only
in the process that fits it, so no environment needs every library.
"""

from typing import NamedTuple

from benchmarks.tables import REGRESSION_UNDER_12000_ROWS, SMALLEST_REGRESSION, TABLES

REGRESSION = tuple(name for name, table in TABLES.items() if table.regression)


class Model(NamedTuple):
    """Where a model's adapter lives and which tables it runs on."""

    module: str
    tables: tuple[str, ...]
    peer: bool = True


MODELS = {
    "credenet": Model("credenet", tuple(TABLES), peer=False),
    "release": Model("credenet", tuple(TABLES), peer=False),
    "extra-trees": Model("scikit_learn", REGRESSION),
    "hist-boosting": Model("scikit_learn", tuple(TABLES)),
    "tabm": Model("tabm", (*SMALLEST_REGRESSION, "wine")),
    "catboost": Model("catboost", tuple(TABLES)),
    "ngboost": Model("ngboost", REGRESSION_UNDER_12000_ROWS),
    "gp": Model("scikit_learn", SMALLEST_REGRESSION),
    "mlp": Model("scikit_learn", tuple(TABLES)),
    "logistic": Model("scikit_learn", tuple(t.name for t in TABLES.values() if not t.regression)),
    "laplace": Model("laplace", SMALLEST_REGRESSION),
    "bde": Model("bde", SMALLEST_REGRESSION),
}
