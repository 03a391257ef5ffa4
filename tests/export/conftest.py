import numpy as np
import polars as pl
import pytest
from model_files.make_samples import SAMPLES

from credenet import load

FILES = sorted(SAMPLES.glob("*/*.credenet"))


@pytest.fixture(params=FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def model(request):
    return load(request.param)


@pytest.fixture
def rows():
    """Ordinary rows, gaps, an unseen category, and values far out of range."""
    days = [
        "2024-03-01",
        "2024-01-09",
        None,
        "2024-02-29T18:30:00",
        "2031-12-31 06:00",
        "1999-01-02",
    ]
    return pl.DataFrame(
        {
            "size": [0.3, None, 9.0, -0.7, 1.1, -40.0],
            "colour": ["red", "blue", "mauve", None, "RED", "blue"],
            "day": np.array(days, dtype="datetime64[ms]"),
        }
    ), days


@pytest.fixture
def check_answers():
    def check(model, table, answers, level=0.9):
        belief = model.predict_distribution(table)
        lower, upper = belief.interval(level)
        names = (
            ["proba"] if hasattr(model, "classes_") else ["mean", "std", "noise_std", "model_std"]
        )
        assert list(answers) == [*names, "lower", "upper"]
        for name in names:
            expected = getattr(belief, name)
            margin = 1e-11 if name == "proba" else 1e-6 * belief.std
            assert np.shape(answers[name]) == expected.shape
            assert np.all(abs(answers[name] - expected) <= 1e-5 * abs(expected) + margin), name
        for name, expected in ("lower", lower), ("upper", upper):
            assert np.all(abs(answers[name] - expected) <= 1e-3 * (upper - lower) + 1e-11), name

    return check
