"""The best value found against the number of runs, beside BoTorch's qLogNEI and random choice."""

import time

import numpy as np
import torch
from botorch.acquisition.logei import qLogNoisyExpectedImprovement
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf, optimize_acqf_discrete
from botorch.sampling import SobolQMCNormalSampler
from gpytorch.mlls import ExactMarginalLogLikelihood

from benchmarks import functions
from benchmarks.markdown import markdown_table, parse_options, publish
from benchmarks.tables import read_xy
from credenet import BayesianMLPRegressor, suggest

N_SEEDS, N_FIRST, BATCH, N_BATCHES = 10, 10, 8, 4


class Problem:
    """A function of the unit cube, of the simplex within it, or of a pool of its points."""

    def __init__(self, function, n_columns, is_mixture=False, pool=None):
        self.function, self.n_columns = function, n_columns
        self.is_mixture, self.pool = is_mixture, pool

    @classmethod
    def of_table(cls, path, sign):
        """Rows with the same inputs are one candidate, with their mean as its value."""
        X, y = read_xy(path)
        X = X.select_dtypes("number")
        values = sign * y.groupby([(X[c] - X[c].min()) / np.ptp(X[c]) for c in X]).mean()
        pool = np.array(values.index.tolist())

        def function(points):
            return values.to_numpy()[abs(points[:, None] - pool).sum(axis=2).argmin(axis=1)]

        return cls(function, pool.shape[1], pool=pool)

    def unused(self, X):
        return self.pool[abs(self.pool[:, None] - X).sum(axis=2).min(axis=1, initial=1) > 0]


def by_chance(problem, X, y, rng, n_runs=BATCH):
    if problem.pool is not None:
        return rng.choice(problem.unused(X), n_runs, replace=False)
    if problem.is_mixture:
        return rng.dirichlet(np.ones(problem.n_columns), n_runs)
    return rng.random((n_runs, problem.n_columns))


SECONDS = []


def by_credenet(problem, X, y, rng):
    names, start = [f"x{at}" for at in range(problem.n_columns)], time.perf_counter()
    model = BayesianMLPRegressor(random_state=rng).fit(X, y)
    used = [name for name, column in zip(names, X.T, strict=True) if np.ptp(column)]
    fitted = time.perf_counter()
    runs = suggest(
        model,
        X,
        BATCH,
        ranges=dict.fromkeys(used, (0, 1, 0)),
        candidates=problem.pool,
        constraints=[" + ".join(names) + " = 1"] * problem.is_mixture,
        random_state=rng,
    )
    SECONDS.append((fitted - start, time.perf_counter() - fitted))
    return runs[names].to_numpy()


def by_botorch(problem, X, y, rng):
    torch.manual_seed(int(rng.integers(2**31)))
    model, width = SingleTaskGP(torch.tensor(X), torch.tensor(y)[:, None]), problem.n_columns
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    sampler = SobolQMCNormalSampler(torch.Size([128]))
    worth = qLogNoisyExpectedImprovement(model, torch.tensor(X), sampler=sampler)
    if problem.pool is not None:
        return optimize_acqf_discrete(worth, BATCH, torch.tensor(problem.unused(X)))[0].numpy()
    total = [(torch.arange(width), torch.ones(width, dtype=torch.double), 1.0)]
    runs, _ = optimize_acqf(
        worth,
        torch.tensor([[0.0] * width, [1.0] * width], dtype=torch.double),
        q=BATCH,
        num_restarts=4,
        raw_samples=256,
        options={"maxiter": 50, "n_burnin": 200, "n_thinning": 2},
        equality_constraints=total if problem.is_mixture else None,
        sequential=True,
        retry_on_optimization_warning=False,
    )
    return runs.numpy()


def campaign(problem, choose, seed):
    """The best value after each batch. Every method starts from the same random runs."""
    rng = np.random.default_rng(seed)
    X, best = by_chance(problem, np.zeros((0, problem.n_columns)), None, rng, N_FIRST), []
    for _ in range(N_BATCHES):
        X = np.vstack([X, choose(problem, X, problem.function(X), rng)])
        best.append(problem.function(X).max())
    return best


def main():
    options, rows = parse_options(__doc__), []
    problems = {
        "Branin": Problem(functions.branin, 2),
        "Hartmann-6": Problem(functions.hartmann, 6),
        "mixture": Problem(functions.mixture, 5, is_mixture=True),
        "concrete": Problem.of_table(options.folder / "regression/concrete.csv", 1),
        "airfoil": Problem.of_table(options.folder / "arena/airfoil_self_noise.csv.gz", -1),
    }
    methods = {"credenet": by_credenet, "BoTorch": by_botorch, "random": by_chance}
    for name, problem in problems.items():
        for method, choose in methods.items():
            best = np.array([campaign(problem, choose, seed) for seed in range(N_SEEDS)])
            errors = best.std(axis=0, ddof=1) / np.sqrt(N_SEEDS)
            rows.append([name, method, *map("{:.2f} ± {:.2f}".format, best.mean(axis=0), errors)])
            print(rows[-1], flush=True)
    header = ["Problem", "Method", *(f"{N_FIRST + BATCH * (k + 1)} runs" for k in range(N_BATCHES))]
    times = "On average a fit took {:.1f} s, and a batch of 8 took {:.1f} s.".format(
        *np.mean(SECONDS, 0)
    )
    publish("suggest", f"{markdown_table(header, rows)}\n\n{times}", options.write_docs)


if __name__ == "__main__":
    main()
