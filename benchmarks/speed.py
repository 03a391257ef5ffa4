"""Time the compiled gradient, compilation, the use of two cores, and prediction."""

import argparse
import multiprocessing
import os
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from typing import TypeVar

import jax
import numpy as np
from credenet._inference.sampling.compiled import compiled_integrator
from credenet._inference.sampling.state import propose
from credenet._inference.sampling.target import Target
from sklearn.datasets import make_friedman1
from sklearn.model_selection import KFold

from benchmarks.markdown import markdown_table, publish
from benchmarks.score_tables import verdict
from credenet import BayesianMLPRegressor
from credenet._arrays import single_threaded_blas
from credenet._auto.options import Options
from credenet._auto.problem import Problem
from credenet._auto.sampling import learn_encoding
from credenet._auto.sampling_plan import plan_sampling
from credenet._data.rows import Rows
from credenet._data.schema import Schema
from credenet._inference.sampling.metric import Metric
from credenet._inference.sampling.start import initial_state
from credenet._model.likelihoods import NOISE_MODELS

# What was measured, its value, the goal, and the verdict.
Findings = Iterator[tuple[str, str, str, str]]
Result = TypeVar("Result")
STEPS = 100


def best_seconds(call: Callable[[], object], repeat: int = 5) -> float:
    return min(timeit.repeat(call, number=1, repeat=repeat))


def on_cores(count: int, call: Callable[[], Result]) -> Result:
    """Call in a new process that has only so many cores.

    XLA sizes its pool of threads when it starts, and lends idle ones even to a single chain.
    """
    cores = sorted(os.sched_getaffinity(0))[:count]
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, os.sched_setaffinity, (0, cores)) as process:
        return process.submit(call).result()


def _trajectory(n_rows: int) -> Callable[[], object]:
    """One compiled trajectory of an 8-32-32-2 network, set up as the sampler does it."""
    X, y = make_friedman1(n_rows, n_features=8, noise=1.0, random_state=0)
    rows, options = Rows(X, y[:, None], np.ones(n_rows)), Options()
    problem = Problem(Schema.learn(X, None), rows, *NOISE_MODELS["varying"](rows.y, None))
    encoding = learn_encoding(problem, options, n_ramps=0)
    tile = plan_sampling("hmc", n_rows, 8, options).rows_per_tile
    target = Target.build(problem, encoding, (32, 32), "silu", tile, options)
    rng = np.random.default_rng(0)
    weights, precisions, _ = initial_state(rng, target)
    precision = target.weight_precisions(precisions)
    metric = Metric.estimate(rng, target, weights, precision)
    momentum = rng.normal(size=len(weights))
    launch = next(propose(target, weights, momentum, precision, metric, 1e-3, STEPS - 1))
    integrate = compiled_integrator(target.model, target.tiles)
    return lambda: integrate(launch)


def _gradient_seconds(n_rows: int) -> tuple[float, float, float]:
    """Of the first trajectory, of a later one, and of one operation in a large matrix product."""
    run = _trajectory(n_rows)
    square = np.random.default_rng(0).normal(size=(1024, 1024)).astype(np.float32)
    first = best_seconds(run, 1)
    with single_threaded_blas():
        turns = [(best_seconds(run, 1), best_seconds(lambda: square @ square)) for _ in range(9)]
    later, product = np.min(turns, axis=0)
    return first, later, product / (2 * 1024**3)


def gradient() -> Findings:
    # Three products for each layer, less the one that would lead back to the inputs.
    per_row = sum(6 * fan_in * fan_out for fan_in, fan_out in pairwise((8, 32, 32, 2))) - 2 * 8 * 32
    for n_rows in (1000, 10_000):
        first, later, operation = on_cores(1, partial(_gradient_seconds, n_rows))
        share = per_row * n_rows * STEPS * operation / later
        rate = f"{1e-9 / operation:.0f} GFLOP/s"
        value = f"{later / STEPS * 1e6:.0f} µs, {share:.1%} of a matrix product's {rate}"
        yield f"Leapfrog step of 8-32-32-2 on {n_rows:,} rows", value, "50%", verdict(share >= 0.5)
        yield "Tracing and compiling it", f"{first - later:.2f} s", "", ""


def _fit_seconds(n_rows: int, effort: float) -> float:
    """The faster of two fits, of which the second has nothing to compile."""
    X, y = make_friedman1(n_rows, noise=1.0, random_state=0)
    model = BayesianMLPRegressor(noise="constant", effort=effort)
    return best_seconds(partial(model.fit, X, y), 2)


def _folds() -> tuple[float, list[int]]:
    """The seconds by which a first fold exceeds later ones, and each fold's compilations."""
    seconds, counts = [], []

    def count(event: str, duration: float, **details: object) -> None:
        if event.endswith("backend_compile_duration") and details.get("fun_name") == "jit(run)":
            counts[-1] += 1

    jax.monitoring.register_event_duration_secs_listener(count)
    X, y = make_friedman1(1000, noise=1.0, random_state=0)
    for train, _ in KFold(3).split(X):
        counts.append(0)
        # Of the usual choices, Student noise takes the longest to compile.
        model = BayesianMLPRegressor(noise="student")
        seconds.append(best_seconds(partial(model.fit, X[train], y[train]), 1))
    return seconds[0] - min(seconds[1:]), counts


def fitting() -> Findings:
    extra, counts = sorted(on_cores(2, _folds) for _ in range(3))[1]
    yield "What compiling adds to a first fit", f"{extra:.2f} s", "1.5 s", verdict(extra <= 1.5)
    value = ", ".join(map(str, counts))
    yield (
        "Compilations in each of three folds",
        value,
        "first only",
        verdict(counts[0] > sum(counts[1:]) == 0),
    )

    for n_rows, effort in ((1000, 1.0), (5000, 0.4)):
        fit = partial(_fit_seconds, n_rows, effort)
        # In turns, so that a slow spell of the machine hits both.
        one, two = np.median([(on_cores(1, fit), on_cores(2, fit)) for _ in range(3)], axis=0)
        gain = one / two
        value = f"{gain:.2f} times ({one:.1f} s to {two:.1f} s)"
        yield (
            f"Two cores against one, whole fit of {n_rows:,} rows",
            value,
            "1.7",
            verdict(gain >= 1.7),
        )


def _plain_forward(model: BayesianMLPRegressor, inputs: np.ndarray) -> np.ndarray:
    """The kept networks one after another, as a textbook would run them, on encoded inputs."""
    means = []
    for chain in model._fitted.posterior.chains:
        network = chain.model.network
        read = np.ascontiguousarray(inputs[: network.n_inputs].T)
        for weights in chain.weights.astype(float):
            first, second, last, direct, _ = network.matrices(weights)
            values = read
            for layer in (first, second):
                drive = values @ layer[:, :-1].T + layer[:, -1]
                values = drive / (1 + np.exp(-drive))
            means.append(values @ last[0, :-1] + last[0, -1] + read @ direct[0])
    return np.mean(means, axis=0)


def prediction() -> Findings:
    model = BayesianMLPRegressor(noise="constant").fit(
        *make_friedman1(500, noise=1, random_state=0)
    )
    X, _ = make_friedman1(10_000, random_state=1)
    state = model._fitted
    inputs = state.encoding.encode(X)
    plain_mean = _plain_forward(model, inputs) * state.scaling.scale + state.scaling.center
    np.testing.assert_allclose(model.predict(X), plain_mean, rtol=1e-6, atol=1e-6)

    with single_threaded_blas():
        plain = best_seconds(lambda: _plain_forward(model, inputs), 3)
    mean = best_seconds(lambda: model.predict(X), 3)
    title = f"Mean of 10,000 rows from {state.posterior.n_members} networks"
    value = f"{mean:.2f} s, {mean / plain:.2f} times a plain NumPy pass"
    yield title, value, "1.5 times", verdict(mean <= 1.5 * plain)
    for title, each in (("90% intervals", model), ("The same after `thin(24)`", model.thin(24))):
        seconds = best_seconds(lambda each=each: each.predict_distribution(X).interval(0.9), 3)
        yield title, f"{seconds:.2f} s", "", ""
    single = best_seconds(lambda: model.predict(X[:1]), 20)
    yield "Mean of one row", f"{single * 1e3:.1f} ms", "", ""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--write-docs", action="store_true", help="update docs/benchmarks.md")
    options = parser.parse_args()
    rows = [*fitting(), *gradient(), *prediction()]
    publish("speed", markdown_table(["Measure", "Value", "Goal", ""], rows), options.write_docs)


if __name__ == "__main__":
    main()
