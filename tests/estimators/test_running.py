import contextlib
import copy
import io
import os
import pickle
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from threading import get_ident

import numpy as np
import polars as pl
import pytest
from estimators.cheap import EVIDENCE, NOISE, SAMPLER, curve, make_curve, rms
from model_files.make_samples import SAMPLES
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from credenet import BayesianMLPRegressor, BayesianRBFRegressor, load
from credenet._estimators import base
from credenet._explain import shapley
from credenet._fitted import predictor
from credenet._inference.compiled import model as compiled

X, y = make_curve(100)


def answers(model, X):
    distribution = model.predict_distribution(X)
    return np.array([*model.predict(X, True), distribution.quantile(0.1), model.novelty(X)])


def test_a_row_gets_the_same_numbers_alone_in_a_batch_and_from_a_file(sampled, tmp_path):
    new, _ = make_curve(2100, seed=1)
    batch = answers(sampled, new)
    for row in (0, 2099):
        assert_allclose(answers(sampled, new[[row]]), batch[:, [row]], rtol=1e-9)
    sampled.save(tmp_path / "model.credenet")
    assert_array_equal(answers(load(tmp_path / "model.credenet"), new), batch)


@pytest.mark.parametrize("name", ["skewed", "count", "three_classes", "wide_design", "groups"])
def test_a_long_table_gets_a_short_ones_numbers_in_any_number_of_threads(name, monkeypatch):
    model = load(SAMPLES / "format-2" / f"{name}.credenet")
    table = pl.DataFrame(
        {
            "size": np.resize([0.3, np.nan, 9.0, -0.7, 1.1], 600),
            "colour": np.resize(["red", "blue", "mauve"], 600),
            "day": np.datetime64("2023-12-01") + np.arange(600) % 150,
        }
    )

    def figures(n_jobs):
        belief = model.set_params(n_jobs=n_jobs).predict_distribution(table)
        return np.array(
            [belief.proba if name == "three_classes" else belief.mean, *belief.interval()]
        )

    short, runs = figures(1), []
    monkeypatch.setattr(predictor, "_LONG_TABLE", 600)
    monkeypatch.setattr(predictor, "_LONG_CHUNK_OUTPUTS", 1)
    monkeypatch.setattr(
        compiled, "predict", lambda *a, run=compiled.predict: runs.append(1) or run(*a)
    )
    assert_allclose(long := figures(1), short, rtol=2e-5, atol=2e-5)
    assert bool(runs) == (name not in ("wide_design", "groups"))
    assert_array_equal(figures(3), long)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_explain_uses_the_jobs_that_the_model_was_given(sampled, n_jobs, monkeypatch):
    threads, predict = set(), shapley.mean_and_draws
    monkeypatch.setattr(
        shapley, "mean_and_draws", lambda *a: threads.add(get_ident()) or predict(*a)
    )
    copy.copy(sampled).set_params(n_jobs=n_jobs).explain(X[:6], X[:2])
    assert (threads == {get_ident()}) == (n_jobs == 1)


@pytest.mark.parametrize("method", ["hmc", "minibatch"])
@pytest.mark.filterwarnings("ignore::credenet.CredenetWarning")
def test_the_seed_decides_the_model_and_the_number_of_jobs_does_not(sampled, method):
    def predictions(**changes):
        model = clone(sampled).set_params(method=method, effort=0.03, **changes)
        return model.fit(X, y).predict(X, return_std=True)

    serial = predictions(n_jobs=1)
    assert_array_equal(predictions(n_jobs=3), serial)
    assert not np.array_equal(predictions(random_state=1), serial)


def test_thinning_gives_a_smaller_copy_that_predicts_much_the_same(sampled, tmp_path):
    before = sampled.predict(X)
    thinned = sampled.thin(6)
    assert thinned._fitted.posterior.n_members == 6
    assert 0 < rms(thinned.predict(X) - before) < NOISE / 4
    assert_array_equal(sampled.predict(X), before)
    assert_array_equal(sampled.thin(10**6).predict(X), before)
    assert_array_equal(sampled.thin(1).predict_distribution(X).model_std, 0)
    thinned.save(tmp_path / "thinned")
    sampled.save(tmp_path / "whole")
    assert (tmp_path / "thinned").stat().st_size < (tmp_path / "whole").stat().st_size


def test_the_members_of_a_thinned_blend_are_those_of_its_networks(sampled):
    fitted, sizes = sampled._fitted, {"heavy": 11, "middling": 6, "light": 3}
    # Every weight of a network is its member's size, which shows whose it is.
    chain = fitted.posterior.chains[0]
    n_weights = chain.weights.shape[1]
    chains = tuple(replace(chain, weights=np.full((n, n_weights), n)) for n in sizes.values())
    members = tuple((name, n / 20) for name, n in sizes.items())
    blend = replace(fitted, posterior=replace(fitted.posterior, chains=chains), members=members)
    model = base.with_fitted_model(sampled, blend)
    for n in range(1, 22):
        for thinned in (model.thin(n), model.thin(13).thin(n)):
            owners = np.concatenate([one.weights[:, 0] for one in thinned._fitted.posterior.chains])
            shares = {name: np.mean(owners == k) for name, k in sizes.items() if k in owners}
            assert list(thinned.members_.items()) == list(shares.items())
            assert_allclose(shares["heavy"], 0.55, atol=1 / len(owners))
        assert model.thin(n)._fitted.posterior.n_members == min(n, 20)
    assert model.thin(1).members_ == {"heavy": 1.0}


def test_the_diagnostics_of_a_sound_fit(sampled):
    diagnostics = sampled.diagnostics_
    assert diagnostics.ok
    assert 0.3 < diagnostics.acceptance <= 1
    assert 0.8 < diagnostics.r_hat < 4
    assert diagnostics.divergences < diagnostics.n_trajectories
    entropy = 0.5 * np.log(2 * np.pi * np.e * np.mean((y - curve(X)) ** 2))
    assert_allclose(diagnostics.error_traces.mean(), entropy, atol=0.1)


def test_memory_for_predicting_grows_only_by_the_results(sampled):
    def peak(n_rows):
        table = np.zeros((n_rows, 2))
        tracemalloc.start()
        try:
            sampled.predict(table, return_std=True)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    floats_per_row = (peak(100_000) - peak(10_000)) / 90_000 / 8
    assert floats_per_row < 8 < sampled._fitted.posterior.n_members


@pytest.mark.parametrize(
    "model",
    [
        BayesianMLPRegressor(noise="constant", **SAMPLER),
        BayesianMLPRegressor(**EVIDENCE),
        BayesianRBFRegressor(n_centers=10),
    ],
)
def test_progress_adds_up_to_the_whole(model, monkeypatch):
    shares = []
    monkeypatch.setattr(base, "progress_bar", lambda _: contextlib.nullcontext(shares.append))
    model.fit(X, y)
    assert min(shares) >= 0
    assert_allclose(sum(shares), 1, atol=0.01)


@pytest.mark.parametrize(("verbose", "is_terminal"), [(True, True), (True, False), (False, True)])
def test_a_bar_is_drawn_only_when_asked_for_and_on_a_terminal(verbose, is_terminal, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(os, "environ", {"TERM": "xterm"})
    monkeypatch.setattr(sys, "stderr", screen)
    BayesianMLPRegressor(verbose=verbose, **EVIDENCE).fit(X[:20], y[:20])
    assert ("Fitting" in screen.getvalue()) == (verbose and is_terminal)


SCRIPT = """
import logging, os, pickle, random, signal, sys, warnings

# What these libraries do on import is their own affair.
import joblib, narwhals, numpy as np, polars, scipy.stats, sklearn.model_selection, threadpoolctl

def settings():
    return {
        "environment": dict(os.environ),
        "warnings": list(warnings.filters),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "numpy": (np.geterr(), np.get_printoptions(), pickle.dumps(np.random.get_state())),
        "random": random.getstate(),
        "interrupt": signal.getsignal(signal.SIGINT),
        "threads": {p["filepath"]: p["num_threads"] for p in threadpoolctl.threadpool_info()},
        "scikit-learn": sklearn.get_config(),
        "polars": polars.Config.state(),
    }

before = settings()
from credenet import *
from credenet import datasets, decision, metrics

with open(sys.argv[1], "rb") as file:
    pickled = pickle.load(file)
for model in (pickled, load(sys.argv[2])):
    X = [[0.0, 1.0]]
    model.predict_distribution(X).interval(), model.novelty(X), model.input_gradients(X)
print([name for name, value in settings().items() if value != before[name]])
print(sorted({"jax", "matplotlib"} & sys.modules.keys()))
"""


def test_importing_and_predicting_change_no_setting_and_need_no_jax(sampled, tmp_path):
    (tmp_path / "pickle").write_bytes(pickle.dumps(sampled))
    sampled.save(tmp_path / "saved")
    command = [sys.executable, "-c", SCRIPT, tmp_path / "pickle", tmp_path / "saved"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.split() == ["[]", "[]"], result.stderr
