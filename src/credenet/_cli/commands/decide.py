"""``credenet decide``"""

import click

from credenet._cli import options
from credenet._errors import CredenetError, warn
from credenet._io.options import ReadOptions


@click.command()
@click.argument("probabilities")
@options.output_option
@options.decision_options
@click.option(
    "--train-priors",
    multiple=True,
    metavar="PAIRS",
    help="The classes' frequencies in the model's training rows, which --priors replaces.",
)
@click.option("--columns", multiple=True, metavar="COLS", help="Where the probabilities are.")
@click.option("--classes", metavar="LABELS", help="The class of each of those columns, as A,B.")
@options.defuse_option
@options.dialect_options
def decide(
    probabilities: str,
    output: str | None,
    rules: options.DecisionFlags,
    train_priors: tuple[str, ...],
    columns: tuple[str, ...],
    classes: str | None,
    defuse: bool,
    reading: ReadOptions,
) -> None:
    """Turn any model's class probabilities into decisions, by priors, costs and rejection.

    PROBABILITIES is a table with a column for each class, named p_CLASS or just CLASS. Its other
    columns are passed through.
    """
    import polars as pl

    from credenet import decision
    from credenet._cli import files
    from credenet._cli.decisions import Decider, parse_priors, read_probabilities
    from credenet.decision._priors import doubt_shift, prior_shift

    if bool(rules.priors) != bool(train_priors):
        raise CredenetError(
            "--priors and --train-priors go together: the first replaces the second, which the "
            "model learned from its training rows. Give both, as LABEL=SHARE pairs."
        )
    files.check_table_output(output, [probabilities, rules.loss])
    named = [label.strip() for label in classes.split(",")] if classes else []
    cells, proba, labels = read_probabilities(probabilities, reading, columns, named)
    decider = Decider(rules, labels)
    results = []
    if train_priors:
        old = parse_priors(train_priors, labels, "--train-priors")
        if decider.must_estimate:
            decider.adopt(prior_shift(proba, old, classes=labels))
        else:
            warn(*doubt_shift(proba, old, labels))
        proba = decision.adjust_priors(proba, old, decider.priors)
        results = [pl.Series(f"adjusted_p_{name}", proba[:, i]) for i, name in enumerate(labels)]
    results += decider.columns(decision.decide(proba, *decider.rules[1:], classes=labels))
    files.write_results([(cells, results)], output, defuse)
    decider.sum_up()
