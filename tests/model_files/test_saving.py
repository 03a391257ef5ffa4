import errno
import inspect
import io
import json
import os
import subprocess
import sys
import zipfile
from dataclasses import is_dataclass
from pathlib import Path

import numpy as np
import pytest
from model_files.make_samples import QUERY, SAMPLES, answers
from numpy.testing import assert_allclose, assert_array_equal

import credenet
from credenet import BayesianMLPClassifier, BayesianMLPRegressor, CredenetError, load
from credenet._estimators.base import fit_quietly
from credenet._estimators.loading import ESTIMATORS
from credenet._model.likelihoods import Likelihood
from credenet._records import RECORDS

SAMPLE_FILES = sorted(SAMPLES.glob("*/*.credenet"))
LINEAR = {"method": "evidence", "hidden_layer_sizes": ()}


def test_a_loaded_model_is_the_saved_one(model, table, path):
    loaded, X = load(path), table[0]
    assert_array_equal(loaded.predict(X, return_std=True), model.predict(X, return_std=True))
    assert_array_equal(loaded.novelty(X), model.novelty(X))
    assert loaded.get_params() == model.get_params()
    assert loaded.hidden_layer_sizes == (2,)
    assert (loaded.relevance_, loaded.log_evidence_) == (model.relevance_, model.log_evidence_)


def test_the_same_model_gives_the_same_bytes(path, tmp_path):
    load(path).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()
    assert {entry.date_time for entry in zipfile.ZipFile(path).infolist()} == {
        (1980, 1, 1, 0, 0, 0)
    }


@pytest.mark.parametrize(
    "labels",
    [[True, False], [1, 2], [1.0, 2.0], ["no", "ja \u2713"], np.array(["a", "b"], dtype=object)],
)
def test_labels_keep_their_type(labels, rng, tmp_path):
    X = rng.normal(size=(20, 1))
    model = BayesianMLPClassifier(**LINEAR).fit(X, np.tile(labels, 10))
    model.save(tmp_path / "m")
    assert_array_equal(load(tmp_path / "m").predict(X), model.predict(X), strict=True)


def test_arguments_of_numpy_types_do_not_stop_a_save(rng, tmp_path):
    arguments = {"hidden_layer_sizes": [np.int64(2)], "effort": np.float32(0.125)}
    model = BayesianMLPRegressor(method="evidence", random_state=rng, **arguments)
    model.fit(rng.normal(size=(20, 1)), rng.normal(size=20)).save(tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert (loaded.hidden_layer_sizes, loaded.effort, loaded.random_state) == ((2,), 0.125, None)


def test_the_file_holds_no_training_rows(table, path):
    X, y = table
    assert b"patient-" not in path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        arrays = [np.load(io.BytesIO(archive.read(name))) for name in archive.namelist()[1:]]
    stored = np.concatenate([array.ravel() for array in arrays]).astype(np.float32)
    assert all(len(X) not in array.shape for array in arrays)
    for column in (X["dose"].to_numpy(), X["weight"].to_numpy(), y):
        assert np.isin(column.astype(np.float32), stored).sum() <= 3


def test_a_full_disk_leaves_the_earlier_file(model, path, monkeypatch):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(OSError, match="No space"):
        model.thin(1).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_use_needs_no_engine_and_a_kill_leaves_the_earlier_file(path):
    script = """
import os, sys, zipfile, numpy as np
from credenet import load
from credenet._model.likelihoods.student import Student
from model_files.make_samples import SAMPLES, answers

for sample in SAMPLES.glob("*/*.credenet"):
    model = load(sample)
    answers(model)
Student(np.ones((1, 1))).gradient(np.zeros((3, 1, 1)), np.ones((1, 1)))
engines = ("jax", "numba", "llvmlite", "credenet._inference")
print(any(name.startswith(engines) for name in sys.modules), flush=True)
zipfile.ZipFile.close = lambda archive: os._exit(9) if archive.mode == "w" else None
model.save(sys.argv[1])
"""
    before = path.read_bytes()
    command = [sys.executable, "-c", script, path]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1])
    assert (result.returncode, result.stdout) == (9, "False\n"), result.stderr
    assert path.read_bytes() == before


def test_a_subclass_is_not_saved_as_its_parent(table, tmp_path):
    class Mine(BayesianMLPRegressor):
        pass

    with pytest.raises(CredenetError, match="not Mine"):
        fit_quietly(Mine(**LINEAR), *table).save(tmp_path / "m")


@pytest.mark.parametrize("sample", SAMPLE_FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_files_of_every_format_still_predict_the_same(sample):
    expected = json.loads(sample.with_suffix(".json").read_text())
    given = answers(model := load(sample))
    if sample.stem == "censored_and_bounded":
        # The last row's recorded spread is more than its bounds allow. The right one is that of
        # the distribution itself, from its survival function.
        assert expected["std"][2] > np.ptp(model.bounds) / 2
        belief, grid = model.predict_distribution(QUERY), (np.arange(400) + 0.5) / 200
        beyond = np.array([1 - belief.cdf(np.full(3, value))[2] for value in grid])
        std = np.sqrt(2 * np.mean(2 * grid * beyond) - (2 * beyond.mean()) ** 2)
        assert given["std"][2] == pytest.approx(std, rel=1e-4)
        del given["std"][2], expected["std"][2]
    for name, values in given.items():
        assert_allclose(values, expected[name], rtol=1e-5, atol=1e-7, err_msg=name)


def test_the_samples_cover_everything_that_a_file_may_hold():
    tags = set()
    for sample in SAMPLE_FILES:
        text = zipfile.ZipFile(sample).read("model.json")
        json.loads(
            text, object_hook=lambda node: tags.add(node.get("$type", node.get("estimator")))
        )
    assert tags >= {*RECORDS, *ESTIMATORS}


def test_every_estimator_likelihood_and_posterior_can_be_saved():
    names = [name for name in credenet.__all__ if name.startswith("Bayesian")]
    assert {getattr(credenet, name) for name in names} == set(ESTIMATORS.values())
    modules = [module for name, module in sys.modules.items() if name.startswith("credenet._")]
    classes = {value for m in modules for value in vars(m).values() if isinstance(value, type)}
    kept = {c for c in classes if issubclass(c, Likelihood) or hasattr(c, "thinned")}
    assert {c for c in kept if is_dataclass(c) and not inspect.isabstract(c)} <= set(
        RECORDS.values()
    )
