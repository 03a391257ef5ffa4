"""What a fit found, in words for someone who is not a statistician."""

import numpy as np

from credenet._arrays import FloatArray
from credenet._cli.messages import note, say, say_table, warn
from credenet._fitted.model import FittedModel
from credenet._io.names import quote
from credenet._report.vocabulary import coefficient_rows, describe_evidence, describe_model
from credenet._wording import count

_MOST_COEFFICIENTS = 40
_MOST_COLUMNS = 8
_BAR_WIDTH = 24


def describe_fit(fitted: FittedModel, y: FloatArray, seconds: float) -> None:
    say()
    say(f"Fitted {count(fitted.n_rows, 'row')} in {seconds:.1f} s.")
    say_table(list(describe_model(fitted)), "<<")
    _describe_relevance(dict(zip(fitted.schema.names, fitted.relevance.tolist(), strict=True)))
    if rows := coefficient_rows(fitted):
        say()
        say_table([["coefficient", "mean", "90% interval"], *rows[:_MOST_COEFFICIENTS]], "<>>")
        if len(rows) > _MOST_COEFFICIENTS:
            say(f"The report has all {len(rows):,} coefficients.")
    say()
    _describe_expected_score(fitted)
    warn(*fitted.notices)
    if fitted.diagnostics.ok:
        say(fitted.diagnostics.summary)
    could_be_count = not np.any((y < 0) | (np.floor(y) < y))
    noise = fitted.likelihood.plain
    if could_be_count and noise and noise.support[0] < 0:
        note("The target is whole numbers from zero up. If it counts things, try --noise count.")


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


def _describe_expected_score(fitted: FittedModel) -> None:
    if fitted.evidence is not None:
        say(f"Log evidence {describe_evidence(fitted.evidence)}.")
    estimate = fitted.own_estimate
    if estimate is None:
        say("To see how well it predicts new rows, use `credenet evaluate`.")
        return
    say(estimate._notice.for_command())
