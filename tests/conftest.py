import gc
import html
import re

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_collection_finish():
    gc.freeze()  # Or every full collection walks through all the libraries that the tests import.


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def text_of():
    """The words of a report, on one line."""

    def read(path):
        page = path.read_text(encoding="utf-8").split("<body>")[1]
        page = re.sub(r"<[^>]*>", " ", re.sub(r"</?bdi>", "", page))
        return " ".join(html.unescape(page).split())

    return read
