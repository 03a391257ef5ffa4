"""What a fit found, in words for someone who is not a statistician."""

from typing import Any

from credenet._cli.job import Job
from credenet._cli.messages import note, say, say_table, warn
from credenet._cli.task import is_whole_numbers
from credenet._fitted.model import FittedModel
from credenet._io.names import quote
from credenet._report.conclusions import own_estimate
from credenet._report.vocabulary import METHODS, NOISES, describe_network
from credenet._wording import count

_MOST_COLUMNS = 8
_BAR_WIDTH = 24


def describe_fit(model: Any, job: Job, seconds: float) -> None:
    state: FittedModel = model._fitted
    say()
    say(f"Fitted {count(state.n_rows, 'row')} in {seconds:.1f} s.")
    facts = [["Method", f"{state.method}: {METHODS[state.method]}"]]
    facts.append(["Network", describe_network(state)])
    if state.noise is not None:
        facts.append(["Noise", f"{state.noise}: {NOISES[state.noise]}"])
    say_table(facts, "<<")
    _describe_relevance(model.relevance_)
    say()
    _describe_expected_score(state)
    for message in state.diagnostics.warnings:
        warn(message)
    if state.diagnostics.ok:
        say(state.diagnostics.summary)
    if not job.is_class and state.noise != "count" and all(map(_could_be_count, job.y)):
        note("The target is whole numbers from zero up. If it counts things, try --noise count.")


def _could_be_count(target: Any) -> bool:
    return bool(is_whole_numbers(target) and target.min() >= 0)


def _describe_relevance(relevance: dict[str, float]) -> None:
    ranked = sorted(relevance.items(), key=lambda item: -item[1])
    shown = [(name, share) for name, share in ranked[:_MOST_COLUMNS] if share >= 0.005]
    if not shown:
        return
    say()
    say("The columns that move the predictions most:")
    rows = [
        [quote(name)[1:-1], f"{share:.0%}", "#" * round(_BAR_WIDTH * share / shown[0][1])]
        for name, share in shown
    ]
    if rest := ranked[len(shown) :]:
        rows.append([f"({len(rest)} more)", f"{sum(share for _, share in rest):.0%}", ""])
    say_table(rows, "<><")


def _describe_expected_score(state: FittedModel) -> None:
    if state.evidence is not None:
        say(
            f"Log evidence {state.evidence.log_evidence:.1f} (higher is better, on the same rows), "
            f"with {state.evidence.effective_parameters:.1f} weights that the data pin down."
        )
    estimate = own_estimate(state)
    if estimate is None:
        say("To see how well it predicts new rows, use `credenet evaluate`.")
        return
    say(estimate._notice.for_command())
