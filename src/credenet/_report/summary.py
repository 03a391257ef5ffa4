"""Assembling a report's plain summary."""

import datetime
import hashlib
import io
from importlib.metadata import version
from pathlib import Path

from credenet._estimators.base import file_contents
from credenet._report.data import data_section
from credenet._report.decisions import decisions_section
from credenet._report.fitting import commands_section, diagnostics_section
from credenet._report.inputs import inputs_section
from credenet._report.parts import Summary
from credenet._report.scores import scores_section
from credenet._report.subject import Subject
from credenet._report.verdict import write_verdict
from credenet._report.vocabulary import kind_of_model
from credenet._store.model_file import write_model
from credenet._wording import count, listed, named


def summarize(subject: Subject) -> Summary:
    fitted, policy = subject.fitted, subject.policy
    basis = _basis(subject)
    sections = [
        data_section(subject),
        None if subject.validation is None else scores_section(subject, basis[0]),
        inputs_section(subject),
        None if policy is None else decisions_section(subject, policy),
        diagnostics_section(subject),
        commands_section(subject),
    ]
    name = named(Path(subject.files.model_path).name) if subject.files else "This"
    return Summary(
        f"Predicting {listed([named(name, 60) for name in fitted.targets.names], 3)}",
        f"{name} is a {kind_of_model(fitted)}, trained on {count(fitted.n_rows, 'row')} of "
        f"{count(fitted.schema.n_used, 'input')}.",
        basis,
        write_verdict(subject),
        [section for section in sections if section is not None],
        f"Made by credenet {version('credenet')} on {datetime.date.today()}. The SHA-256 of the "
        f"model file is {hashlib.sha256(_model_bytes(subject)).hexdigest()}.",
    )


def _model_bytes(subject: Subject) -> bytes:
    """The file itself, or what ``save`` would write."""
    if subject.files is not None and Path(subject.files.model_path).is_file():
        return Path(subject.files.model_path).read_bytes()
    write_model(stream := io.BytesIO(), file_contents(subject.model))
    return stream.getvalue()


def _basis(subject: Subject) -> tuple[str, str]:
    validation = subject.validation
    if validation is None:
        remedy = (
            "For a real test, give the report labelled rows that the model has not seen, or its "
            "training table to cross-validate."
        )
        if (estimate := subject.fitted.own_estimate) is None:
            return "No scores", f"The fit to the training rows says little about new ones. {remedy}"
        return estimate._title, (
            "The one score here is the fit's own estimate of how it would do on a row left out of "
            f"training. {remedy}"
        )

    scored = count(len(validation.rows), "row")
    scored += f" of {named(subject.files.table_name)}" if subject.files else ""
    if validation.n_folds is None:
        return "Held-out rows", (
            f"The scores come from {scored}. That is not the training table, but a model file "
            "holds no rows, so a partial overlap would go unseen."
        )
    refits = "and each fold was predicted by a refit that had not seen it."
    text = {
        "random": f"The {scored} were dealt at random into {validation.n_folds} folds, {refits} "
        "That is too hopeful if rows are related in a way that the table does not show.",
        "groups": f"The {scored} were dealt into {validation.n_folds} folds by whole "
        f"{validation.related} ({validation.n_units:,} in all), {refits}",
        "forward": f"The later {scored} were cut into {count(validation.n_folds, 'period')}, and "
        "each was predicted by a refit to earlier rows.",
        "splitter": f"The given splitter made {validation.n_folds} folds of {scored}, {refits}",
    }[validation.scheme]
    if validation.forward is not None:
        text += (
            f" The later rows by {named(validation.date_column)} were also predicted from the past."
        )
    if not subject.are_training_rows:
        text += " They are not the saved model's training rows, so only its settings are tested."
    return "Forward in time" if validation.scheme == "forward" else "Cross-validation", text
