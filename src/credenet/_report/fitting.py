"""The sections on how the fit went, and how to repeat it."""

from collections.abc import Iterator

from sklearn import config_context

from credenet import plot
from credenet._fitted.model import FittedModel
from credenet._report.conclusions import own_estimate
from credenet._report.parts import Block, Commands, Facts, Gallery, Paragraph, Section
from credenet._report.pictures import picture
from credenet._report.subject import Subject
from credenet._report.vocabulary import METHODS, NOISES, describe_network, percent
from credenet._wording import count, visible


def diagnostics_section(subject: Subject) -> Section:
    blocks: list[Block] = [Facts(list(_facts(subject.state)))]
    if subject.state.diagnostics.error_traces is not None:
        traces = picture(
            "The chains",
            lambda ax: plot.traces(subject.model, ax=ax),
            "Each line should wander about a level. If they are still falling, more effort would "
            "help. This is the fit to the training rows, and no measure of performance.",
            size=(4.3, 2.5),
        )
        blocks.append(Gallery([traces]))
    return Section("diagnostics", "How the fit went", blocks)


def commands_section(subject: Subject) -> Section:
    blocks: list[Block] = [Commands([visible(line) for line in subject.commands])]
    if subject.state.origin is None:
        with config_context(print_changed_only=True):
            made = Commands([visible(" ".join(repr(subject.model).split()))])
        blocks = [Paragraph("The model was fitted in Python, as:"), made, *blocks]
    else:
        blocks.append(Paragraph("Files are named without their folders.", is_aside=True))
    return Section("commands", "How to make this again", blocks)


def _facts(state: FittedModel) -> Iterator[tuple[str, str]]:
    checks = state.diagnostics
    yield "Its own checks", "found nothing wrong" if checks.ok else "gave the warnings at the top"
    yield "Method", METHODS[state.method]
    yield "Network", describe_network(state)
    if state.noise is not None:
        yield "Noise", f"{state.noise}: {NOISES[state.noise]}"
    if state.evidence is not None:
        yield (
            "Log evidence",
            f"{state.evidence.log_evidence:.1f} (higher is better, on the same rows)",
        )
        yield (
            "Effective parameters",
            f"{state.evidence.effective_parameters:.1f} weights pinned down",
        )
    if checks.error_traces is not None:
        yield (
            "Networks kept",
            f"{checks.error_traces.size:,}, from {count(len(checks.error_traces), 'chain')}",
        )
    if checks.acceptance is not None:
        blown = f"{checks.divergences:,} of {checks.n_trajectories:,} blew up"
        yield "Moves accepted", f"{percent(checks.acceptance)}; {blown}"
    if checks.r_hat is not None:
        agreement = (
            f"R-hat {checks.r_hat:.2f}, effective sample size {checks.effective_sample_size:,.0f} "
            "(medians, of the predictions). Chains of a network settle in different places, so "
            "R-hat above 1.01 is usual."
        )
        yield "Agreement", agreement
    if (estimate := own_estimate(state)) is not None:
        score = f"NLL {estimate.nll:.3f} ± {estimate.standard_error:.3f}"
        doubt = f"too hopeful for {percent(estimate.unreliable_share)} of the rows"
        yield "Leave-one-out estimate", f"{score} ({'reliable' if estimate.is_reliable else doubt})"
