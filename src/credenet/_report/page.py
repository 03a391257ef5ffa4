"""The report's page: its title, its verdict and its sections, in their order."""

import datetime
import hashlib
import io
from importlib.metadata import version
from pathlib import Path

from credenet._estimators.base import file_contents
from credenet._fitted.model import FittedModel
from credenet._report import decisions, inputs, provenance, scores
from credenet._report.html import fill_template
from credenet._report.subject import Subject
from credenet._report.verdict import write_verdict
from credenet._store.model_file import write_model
from credenet._wording import count, listed, named


def render(subject: Subject) -> bytes:
    fitted, basis = subject.fitted, _basis(subject)
    sections = [
        ("data", "How the data were read", provenance.data_section(subject)),
        ("scores", "How well it predicts", scores.section(subject, basis[0])),
        ("inputs", "Which inputs matter", inputs.section(subject)),
        ("decisions", "The decision policy", decisions.section(subject)),
        ("diagnostics", "How the fit went", provenance.fit_section(subject)),
        ("commands", "How to make this again", provenance.commands_section(subject)),
    ]
    name = named(Path(subject.files.model_path).name) if subject.files else "This"
    return fill_template(
        "report.html",
        __package__,
        title=f"Predicting {listed([named(name, 60) for name in fitted.targets.names], 3)}",
        subtitle=f"{name} is a {_kind_of_model(fitted)}, trained on {count(fitted.n_rows, 'row')} "
        f"of {count(fitted.schema.n_used, 'input')}.",
        basis=basis,
        verdict=list(write_verdict(subject)),
        sections=[(key, title, blocks) for key, title, own in sections if (blocks := list(own))],
        footer=f"Made by credenet {version('credenet')} on {datetime.date.today()}. The SHA-256 of "
        f"the model file is {hashlib.sha256(_model_bytes(subject)).hexdigest()}.",
    )


def _kind_of_model(fitted: FittedModel) -> str:
    if len(fitted.members) > 1:
        return f"blend of {len(fitted.members)} Bayesian models, led by a {fitted.members[0][0]}"
    name = next(iter(fitted.member_weights))
    return f"Bayesian {'neural network' if 'network' in name else name}"


def _model_bytes(subject: Subject) -> bytes:
    """The file itself, or what ``save`` would write."""
    if subject.files is not None and Path(subject.files.model_path).is_file():
        return Path(subject.files.model_path).read_bytes()
    write_model(stream := io.BytesIO(), file_contents(subject.model))
    return stream.getvalue()


def _basis(subject: Subject) -> tuple[str, str]:
    """Where the scores come from: a label, and then a few sentences."""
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
    if validation.scheme != "splitter" and len(set(validation.positions)) < len(validation.rows):
        scored = count(round(validation.rows.weights.sum()), "counted case")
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
