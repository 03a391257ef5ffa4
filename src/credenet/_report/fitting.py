"""The sections on how the fit went, and how to repeat it."""

from collections.abc import Iterator

from sklearn import config_context
from sklearn.base import clone

from credenet import plot
from credenet._report.parts import Block, Commands, Facts, Gallery, Paragraph, Section, Tabular
from credenet._report.pictures import picture
from credenet._report.subject import Subject
from credenet._report.vocabulary import coefficient_rows, describe_evidence, describe_model
from credenet._wording import count, named, percent, visible

_MOST_OPEN_COEFFICIENTS = 20


def diagnostics_section(subject: Subject) -> Section:
    blocks: list[Block] = [Facts(list(_facts(subject)))]
    if lines := coefficient_rows(subject.fitted):
        header = ["Coefficient", "Mean", "90% interval"]
        folded = count(len(lines), "coefficient") * (len(lines) > _MOST_OPEN_COEFFICIENTS)
        blocks.append(Tabular(header, [[named(n), *rest] for n, *rest in lines], "tnn", folded))
    if subject.fitted.diagnostics.error_traces is not None:
        traces = picture(
            "The chains",
            lambda ax: plot.traces(subject.model, ax=ax),
            "Each line should wander about a level, which may differ between kinds of model. If "
            "they are still falling, more effort would help. This is the fit to the training "
            "rows, and no measure of performance.",
            size=(4.3, 2.5),
        )
        blocks.append(Gallery([traces]))
    return Section("diagnostics", "How the fit went", blocks)


def commands_section(subject: Subject) -> Section:
    blocks: list[Block] = []
    if subject.fitted.origin is None or subject.files is None:
        with config_context(print_changed_only=True):
            quiet = clone(subject.model).set_params(verbose=False)
            made = Commands([visible(" ".join(repr(quiet).split()))])
        blocks += [Paragraph("In Python, the model is:"), made]
    if subject.files is not None:
        blocks.append(Commands([visible(line) for line in subject.files.commands]))
        blocks.append(Paragraph("Files are named without their folders.", is_aside=True))
    return Section("commands", "How to make this again", blocks)


def _facts(subject: Subject) -> Iterator[tuple[str, str]]:
    fitted, checks = subject.fitted, subject.fitted.diagnostics
    yield "Its own checks", checks.summary if checks.ok else "They gave the warnings at the top."
    yield from ((topic, visible(words)) for topic, words in describe_model(fitted))
    if fitted.evidence is not None:
        yield "Log evidence", describe_evidence(fitted.evidence)
    if checks.error_traces is not None:
        yield "Chains kept", f"{len(checks.error_traces):,}"
    if checks.r_hat is not None and checks.acceptance is not None:
        yield (
            "For specialists",
            f"Acceptance {percent(checks.acceptance)}, median R-hat {checks.r_hat:.2f}. Chains "
            "of a network settle in different places, so the fit is judged by the Monte Carlo "
            "error of its predictions instead.",
        )
    if (estimate := fitted.own_estimate) is not None:
        yield estimate._title, subject.word(estimate._notice)
