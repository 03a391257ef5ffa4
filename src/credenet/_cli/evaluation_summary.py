"""An evaluation's scores, laid out for reading."""

from typing import Any

from credenet._cli.messages import say, say_table
from credenet._io.names import quote
from credenet._report.vocabulary import FORECASTERS, score_rows
from credenet._wording import count


def describe_evaluation(summary: dict[str, Any]) -> None:
    rows = count(summary["rows"], "row")
    if summary["on_training_rows"]:
        rows = f"its own {summary['rows']:,} training rows, which flatters the model"
    for target, scores in summary["scores"].items():
        say()
        if not scores["model"]:
            say(f"{quote(target)} has no value in these rows.")
            continue
        say(f"Scores for {quote(target)} on {rows}:")
        _describe_scores({name: scores[name] for name in FORECASTERS if name in scores})
    naive = "the class shares" if summary["classes"] else "the target's mean and spread"
    natures = {"model": "this model", "linear": "a linear model", "naive": f"only {naive}"}
    say()
    for name in FORECASTERS:
        source = summary["sources"].get(name, "could not be fitted to these rows")
        say(f"{name}: {natures[name]}, {source}.")


def _describe_scores(scores: dict[str, dict[str, Any]]) -> None:
    table = [["", *scores, ""], *score_rows(list(scores.values()))]
    say_table(table, "<" + ">" * len(scores) + "<")
