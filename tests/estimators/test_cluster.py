import os
from unittest import mock

import joblib
import polars as pl
import pytest
from click.testing import CliRunner
from estimators.cheap import SAMPLER, make_curve
from numpy.testing import assert_array_equal

from credenet import BayesianMLPRegressor, load
from credenet._cli import main

distributed = pytest.importorskip("distributed")

X, y = make_curve(100)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    # Starting a worker process sets thread limits in this process's environment.
    with (
        mock.patch.dict(os.environ),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=tmp_path_factory.mktemp("workers"),
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def n_tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def fit_on(client, n_jobs=-1):
    model = BayesianMLPRegressor(noise="constant", **{**SAMPLER, "n_jobs": n_jobs}, verbose=True)
    with client.as_current(), joblib.parallel_config(backend="dask", client=client):
        return model.fit(X, y)


def test_worker_processes_give_the_local_model(client, sampled):
    before = n_tasks_run(client)
    assert_array_equal(fit_on(client).predict(X, True), sampled.predict(X, True))
    assert n_tasks_run(client) - before >= 2


def test_one_job_stays_here(client, sampled):
    assert_array_equal(fit_on(client, n_jobs=1).predict(X, True), sampled.predict(X, True))


def test_the_command_gives_the_local_model_on_a_cluster(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pl.DataFrame(X, ["a", "b"]).with_columns(level=y)
    table.write_parquet("rows.parquet")
    line = "fit rows.parquet --target level --method hmc --noise constant --hidden 4 --effort 0.05"
    before = n_tasks_run(client)
    result = CliRunner().invoke(main, f"{line} --scheduler {client.scheduler.address}")
    assert result.exit_code == 0, result.output
    assert "Dask worker" in result.stderr
    assert n_tasks_run(client) - before >= 2
    local = BayesianMLPRegressor(noise="constant", **{**SAMPLER, "activation": "auto"}).fit(X, y)
    assert_array_equal(load("rows.credenet").predict(table, True), local.predict(X, True))


def test_a_worker_that_dies_within_a_chain_changes_nothing(client, sampled, tmp_path):
    grave = tmp_path / "grave"

    def doom():
        """Make the first worker to get halfway through a chain exit without a word."""
        from credenet._inference.parallel import _Ticker

        def tick(ticker, amount):
            ticker.done = getattr(ticker, "done", 0) + amount
            if ticker.done > 0.5:
                try:
                    grave.mkdir()
                except FileExistsError:
                    return
                os._exit(1)

        _Ticker.__call__ = tick

    client.run(doom)
    assert_array_equal(fit_on(client).predict(X, True), sampled.predict(X, True))
    assert grave.exists()
