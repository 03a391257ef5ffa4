"""The benchmark's tables: where they lie, and which splits count."""

import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

HELD_BACK_SPLITS = (3, 4)


@dataclass(frozen=True)
class Table:
    """One table and its task."""

    name: str
    path: str
    regression: bool
    small: bool = True

    @property
    def development_splits(self) -> tuple[int, ...]:
        """The splits that the defaults were developed on."""
        return (0, 1, 2) if self.small else (0,)

    @property
    def held_back_splits(self) -> tuple[int, ...]:
        """The splits that played no part in choosing the defaults."""
        return HELD_BACK_SPLITS if self.small else ()


TABLES = {
    table.name: table
    for table in (
        Table("yacht", "regression/yacht.csv", True),
        Table("energy", "regression/energy.csv", True),
        Table("concrete", "regression/concrete.csv", True),
        Table("wine", "regression/wine.csv", True),
        Table("kin8nm", "regression/kin8nm.csv", True, small=False),
        Table("power", "regression/power.csv", True, small=False),
        Table("naval", "regression/naval.csv", True, small=False),
        Table("protein", "regression/protein.csv.gz", True, small=False),
        Table("california_housing", "large/california_housing.csv.gz", True, small=False),
        Table("breast_cancer", "classification/breast_cancer.csv", False),
        Table("pima", "classification/pima.csv", False),
        Table("glass", "classification/glass.csv", False),
        Table("german_credit", "classification/german_credit.csv", False),
        Table("vehicle", "classification/vehicle.csv", False),
        Table("penguins", "classification/penguins.csv", False),
        Table("phoneme", "classification/phoneme.csv", False),
        Table("adult", "large/adult.csv.gz", False, small=False),
        Table("segment", "classification/segment.csv", False),
    )
}
SMALLEST_REGRESSION = ("yacht", "energy", "concrete")
REGRESSION_UNDER_12000_ROWS = (*SMALLEST_REGRESSION, "wine", "kin8nm", "power", "naval")


def read_xy(path: Path) -> tuple[pd.DataFrame, pd.Series]:
    """Read a CSV file whose last column is the target and whose gaps are empty cells."""
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def load_split(
    folder: Path, name: str, split: int
) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame, pd.Series]:
    """Return the training inputs and targets, then the test inputs and targets."""
    path = folder / TABLES[name].path
    X, y = read_xy(path)
    test_rows = json.loads(path.with_name(f"{name}.splits.json").read_text())["test"][split]
    is_test = X.index.isin(test_rows)
    return X[~is_test], y[~is_test], X[is_test], y[is_test]
