"""``credenet evaluate``, ``report`` and ``effect``: what labelled rows show about a model."""

import copy
from pathlib import Path
from typing import Any

import click
import numpy as np

from credenet._cli import options
from credenet._cli.deciding import read_policy
from credenet._cli.files import check_output, naming_lines, open_model
from credenet._cli.job import Assignment, job_for_model, job_to_fit
from credenet._cli.messages import command_line, note, say_result
from credenet._cli.program import given_flags, typed_words
from credenet._cli.usage import EffectFlags, EvaluateFlags, ReportFlags
from credenet._effect.average import estimate_effect
from credenet._errors import CredenetError
from credenet._estimators.base import BayesianEstimator
from credenet._evaluation.evaluate import Evaluation
from credenet._evaluation.folds import USUAL_FOLDS
from credenet._evaluation.tables import describe
from credenet._evaluation.validation import validate
from credenet._report.report import check_report_name, write_report
from credenet._report.subject import Files, Policy


def evaluate(flags: EvaluateFlags) -> None:
    *model_paths, table = flags.paths
    n_folds = flags.n_folds
    if len(model_paths) == 1:
        given = given_flags(options.SETTINGS, "--task", "--drop", "--categorical")
        if settled := [flag for flag in given if flag != "--jobs"]:
            raise CredenetError(
                f"The model has already settled {' and '.join(settled)}. Leave out those flags, "
                "or leave out the model to cross-validate with them."
            )
        model = _for_refits(open_model(*model_paths)[0], flags.settings["n_jobs"])
        job = job_for_model(model, table, flags.goal, flags.reading)
    elif flags.goal.targets and not model_paths:
        job = job_to_fit(flags.settings, table, flags.goal, flags.reading)
        n_folds = n_folds or USUAL_FOLDS
    else:
        raise click.UsageError("Give MODEL TABLE, or TABLE --target COL to cross-validate.")
    with naming_lines(job.table):
        validation = validate(job.model, *job.read(), cv=n_folds)
    summary = Evaluation(validation).to_dict()
    say_result(flags.as_json, summary, ["", *describe(summary)], validation.notices)


def report(flags: ReportFlags) -> None:
    output, name = flags.output or Path(flags.model).stem + ".html", Path(flags.model).name
    check_output(output, [flags.model, flags.table, flags.rules.loss])
    check_report_name(output)
    idle = given_flags(options.KNOWN_GOAL, options.DIALECT) + ["--cv"] * bool(flags.n_folds)
    idle += ["--priors estimate"] * (flags.rules.priors == ("estimate",))
    if flags.table is None and idle:
        raise CredenetError(f"Give a TABLE after the model, or leave out {' and '.join(idle)}.")
    model, fitted = open_model(flags.model)
    options.refuse_other_task(fitted.is_classifier)
    policy = read_policy(flags.rules, fitted.targets.classes)

    job, words = None, ["credenet", "report", name]
    if flags.table is not None:
        job = job_for_model(model, flags.table, flags.goal, flags.reading, bool(flags.n_folds))
        words.append(job.name)
    commands = [[*fitted.origin.command, "-o", name]] if fitted.origin else []
    commands.append([*words, "-o", Path(output).name, *typed_words(without=("-o", "--jobs"))])
    hand_on(output, model, flags.model, commands, job, flags.n_folds, flags.n_jobs, policy)


def hand_on(
    path: str,
    model: BayesianEstimator,
    model_path: str,
    commands: list[list[str]],
    job: Assignment | None,
    n_folds: int | None,
    n_jobs: int,
    policy: Policy | None = None,
) -> None:
    """Write the report, with the ``commands`` that would make it again."""

    def announce(n_folds: int) -> None:
        note(
            "Scores on its training rows would flatter the model, so the report refits it "
            f"{n_folds} times to cross-validate. To skip that, use --cv 0."
        )

    source = (job.name, job.table) if job else ()
    files = Files(model_path, tuple(map(command_line, commands)), announce, *source)
    labelled = job.read() if job else None
    write_report(path, _for_refits(model, n_jobs), labelled, n_folds, policy, files)
    note(f"Wrote the report to {path}.")


def _for_refits(model: BayesianEstimator, n_jobs: int) -> Any:
    """A saved model, set to show its progress and to use these cores."""
    settings = {"verbose": True} | ({"n_jobs": n_jobs} if hasattr(model, "n_jobs") else {})
    return copy.copy(model).set_params(**settings)


def effect(flags: EffectFlags) -> None:
    model, fitted = open_model(flags.model)
    # The effect is that over the population which the model was fitted for.
    if fitted.origin and (weight := fitted.origin.roles.get("sample_weight")):
        flags.goal.roles.setdefault("sample_weight", weight)
    job = job_for_model(model, flags.table, flags.goal, flags.reading)
    found, notices = estimate_effect(fitted, job.read()[1], flags.column, flags.values)
    figures = np.column_stack([found.estimate, *found.interval(flags.level)]).tolist()
    effects = {
        str(name): dict(zip(("estimate", "lower", "upper"), own, strict=True))
        for name, own in zip(fitted.output_names[-len(figures) :], figures, strict=True)
    }
    document = {"level": flags.level, "effects": effects}
    say_result(flags.as_json, document, found._sentences(flags.level), notices)
