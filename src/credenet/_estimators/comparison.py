"""Rank architectures on all the rows, with none held out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from credenet._data.rows import merge_repeats
from credenet._data.targets import guess_task
from credenet._errors import CredenetError, Notice, TooManyWeightsError, argument, warn
from credenet._estimators.arguments import draw_seed, one_of
from credenet._estimators.base import BayesianEstimator, fit_quietly, fitted_model
from credenet._estimators.classifier import BayesianMLPClassifier
from credenet._estimators.reading import read_column, read_training_rows
from credenet._estimators.regressor import BayesianMLPRegressor
from credenet._fitted.diagnostics import LeaveOneOut
from credenet._problem.related_rows import discount_copies
from credenet._wording import text_table

USUAL_CANDIDATES = ((), (2,), (4,), (8,), (16,), (8, 8))

Models = dict[tuple[int, ...], BayesianEstimator]
Task = Literal["regression", "classification"]


@dataclass(frozen=True)
class Candidate:
    """One architecture, fitted and scored. A figure that its method does not give is None.

    Attributes
    ----------
    hidden_layer_sizes : tuple of int
    model : estimator
        The fitted model, ready to predict.
    log_evidence : float
        The log probability of the targets given the architecture, in their own units.
    log_occam_factor : float
        The part of it that pays for complexity. The rest is the best fit's log likelihood.
    effective_parameters : float
        How many weights the data pin down.
    probability : float
        The posterior probability, if all the candidates were equally probable beforehand.
    leave_one_out : object with ``nll``, ``standard_error``, ``unreliable_share``, ``is_reliable``
        For a sampled model, an estimate of the negative log likelihood on new rows.
    """

    hidden_layer_sizes: tuple[int, ...]
    model: BayesianEstimator = field(repr=False)
    log_evidence: float | None = None
    log_occam_factor: float | None = None
    effective_parameters: float | None = None
    probability: float | None = None
    leave_one_out: LeaveOneOut | None = None

    @property
    def name(self) -> str:
        return _name_of(self.hidden_layer_sizes)


def _name_of(hidden_layer_sizes: tuple[int, ...]) -> str:
    return "-".join(map(str, hidden_layer_sizes)) + " hidden" if hidden_layer_sizes else "linear"


@dataclass(frozen=True, repr=False)
class Comparison(Sequence[Candidate]):
    """A sequence of candidates, the best first, that prints as a table.

    ``notes`` says what was assumed, what was left out, and which scores cannot be trusted.
    """

    candidates: tuple[Candidate, ...]
    task: Task
    _notices: tuple[Notice, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(map(str, self._notices))

    @property
    def best(self) -> Candidate:
        return self.candidates[0]

    def __len__(self) -> int:
        return len(self.candidates)

    def __getitem__(self, rank: Any) -> Any:
        return self.candidates[rank]

    def __repr__(self) -> str:
        rows = [[*_cells(self.best)], *([*_cells(one).values()] for one in self)]
        table = text_table(rows, "<".ljust(len(rows[0]), ">"))
        return "\n".join([*table, *self.notes])


def _cells(one: Candidate) -> dict[str, str]:
    if (score := one.leave_one_out) is not None:
        return {
            "Model": one.name,
            "Leave-one-out NLL": f"{score.nll:.3f}",
            "Standard error": f"{score.standard_error:.3f}",
            "Reliable": "yes" if score.is_reliable else "no",
        }
    return {
        "Model": one.name,
        "Log evidence": f"{one.log_evidence:.1f}",
        "Log Occam factor": f"{one.log_occam_factor:.1f}",
        "Effective parameters": f"{one.effective_parameters:.1f}",
        "Probability": f"{one.probability:.3f}",
    }


def compare_models(
    X: Any,
    y: Any,
    candidates: Iterable[tuple[int, ...]] | None = None,
    *,
    task: str = "auto",
    method: str = "evidence",
    sample_weight: Any = None,
    **arguments: Any,
) -> Comparison:
    """Fit several architectures to the same rows and rank them.

    Parameters
    ----------
    X, y, sample_weight
        As for the estimators' ``fit``.
    candidates : list of tuples of int, optional
        The ``hidden_layer_sizes`` to try, with ``()`` for the linear model. By default that, one
        layer of 2, 4, 8 and 16 units, and two layers of 8.
    task : {"auto", "regression", "classification"}
        "auto" classifies text, booleans, and a few whole numbers that each occur repeatedly.
    method : {"evidence", "hmc", "minibatch"}
        The first ranks by log evidence, the others by the leave-one-out score.
    **arguments
        Passed to every estimator, such as ``effort``, ``ard`` or ``random_state``.

    Returns
    -------
    Comparison
        Prints as a table. Indexing gives the candidates from best to worst, each with its scores
        and its fitted ``model``.
    """
    task = one_of("auto", "regression", "classification").check("task", task)
    notes: tuple[Notice, ...] = ()
    if task == "auto":
        task, notes = _infer_task(y)
    template = BayesianMLPRegressor() if task == "regression" else BayesianMLPClassifier()
    for name in arguments.keys() - (template.get_params().keys() - {"hidden_layer_sizes"}):
        raise CredenetError(
            f"compare_models takes no {name!r} for {task}. Give layer sizes as candidates, and "
            f"otherwise the arguments of {type(template).__name__}."
        )
    template.set_params(method=method, **arguments)
    comparison = rank_architectures(template, X, y, candidates, sample_weight)
    warn(*fitted_model(comparison.best.model).column_notices)
    return replace(comparison, _notices=notes + comparison._notices)


def rank_architectures(
    template: BayesianEstimator,
    X: Any,
    y: Any,
    candidates: Iterable[tuple[int, ...]] | None = None,
    sample_weight: Any = None,
) -> Comparison:
    """Compare copies of an unfitted perceptron that differ only in their hidden layers."""
    method = one_of("evidence", "hmc", "minibatch").check("method", template.method)
    # One seed for all, since it also picks the rows of the leave-one-out score.
    template = clone(template).set_params(random_state=draw_seed(template.random_state))
    models = _unfitted(template, USUAL_CANDIDATES if candidates is None else candidates)
    weights, notes = _common_weights(template, X, y, sample_weight)
    for sizes, model in list(models.items()):
        try:
            fit_quietly(model, X, y, weights)
        except TooManyWeightsError:
            if candidates is not None or not sizes:
                raise
            del models[sizes]
            notes.append(Notice.of(f"{_name_of(sizes)} was left out, for having too many weights."))

    ranked = _by_evidence(models) if method == "evidence" else _by_leave_one_out(models)
    task: Task = "classification" if isinstance(template, BayesianMLPClassifier) else "regression"
    return Comparison(tuple(ranked), task, (*notes, *_caveats(ranked)))


def _infer_task(y: Any) -> tuple[str, tuple[Notice, ...]]:
    if not (shape := np.shape(y)) or shape[1:] not in ((), (1,)):
        return "regression", ()
    guess = guess_task(read_column(y, "y", shape[0]))
    return guess.task, (guess.reason,) * guess.is_doubtful


def _unfitted(template: BayesianEstimator, candidates: Any) -> Models:
    """One estimator for each distinct candidate, all checked before any is fitted."""
    models: Models = {}
    for sizes in candidates if isinstance(candidates, Iterable) else ():
        model = clone(template).set_params(hidden_layer_sizes=sizes)
        checked = model._options().hidden_layer_sizes
        if checked is None:
            raise CredenetError('"auto" is no one architecture. Give widths, such as (8,).')
        models[checked] = model
    if not models:
        raise CredenetError(
            f"candidates is {candidates!r}. Give a list such as [(), (4,), (8, 8)]."
        )
    return models


def _common_weights(
    template: BayesianEstimator, X: Any, y: Any, sample_weight: Any
) -> tuple[Any, list[Notice]]:
    """Discount copied rows for every candidate, as a network does by itself and a line does not.

    Otherwise the two would be scored on different amounts of data.
    """
    _, rows, _ = read_training_rows(template, X, y, sample_weight)
    merged = merge_repeats(rows)
    share = discount_copies(merged).weights.sum() / merged.weights.sum()
    if share == 1:
        return sample_weight, []
    note = f"Repeated rows look like copies, so each row counts as {share:.2g} of one."
    return share * rows.weights, [Notice.of(note)]


def _by_evidence(models: Models) -> list[Candidate]:
    ranked = sorted(models.items(), key=lambda item: -item[1].log_evidence_)
    probabilities = softmax([model.log_evidence_ for _, model in ranked]).tolist()
    return [
        Candidate(sizes, model, probability=probability, **vars(fitted_model(model).evidence))
        for (sizes, model), probability in zip(ranked, probabilities, strict=True)
    ]


def _by_leave_one_out(models: Models) -> list[Candidate]:
    scored = []
    for sizes, model in models.items():
        score = model.diagnostics_.leave_one_out
        if fitted_model(model).groups is not None:
            raise CredenetError(
                "The rows are replicates, so leaving one out would flatter the larger networks. "
                "Rank them with ",
                argument("method", "evidence"),
                ", which allows for that.",
            )
        if score is None:
            raise CredenetError(
                "The sampler kept too few networks for a leave-one-out score. Give more effort."
            )
        scored.append((score.nll, Candidate(sizes, model, leave_one_out=score)))
    return [candidate for _, candidate in sorted(scored, key=lambda pair: pair[0])]


def _caveats(ranked: list[Candidate]) -> list[Notice]:
    """What went wrong in the fits, with each message once, and which scores are in doubt."""
    concerned: dict[Notice, list[str]] = {}
    for candidate in ranked:
        notices = list(fitted_model(candidate.model).notices)
        if candidate.leave_one_out is not None and not candidate.leave_one_out.is_reliable:
            doubt = "Its leave-one-out score is unreliable, and probably too good."
            notices.append(Notice.of(f"{doubt} Cross-validate to be sure."))
        for notice in notices:
            concerned.setdefault(notice, []).append(candidate.name)
    return [Notice.of(f"{', '.join(names)}: ", notice) for notice, names in concerned.items()]
