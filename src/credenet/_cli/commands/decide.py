"""``credenet decide``"""

import click

from credenet._cli import options
from credenet._errors import CredenetError
from credenet._io.options import Options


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
    reading: Options,
) -> None:
    """Turn any model's class probabilities into decisions, by priors, costs and rejection.

    PROBABILITIES is a table with a column for each class, named p_CLASS or just CLASS. Its other
    columns are passed through.
    """
    import polars as pl

    from credenet._cli import files
    from credenet._cli.decisions import Decider, parse_priors
    from credenet._cli.probabilities import read_probabilities
    from credenet._io.writing import check_table_name

    if bool(rules.priors) != bool(train_priors):
        raise CredenetError(
            "--priors and --train-priors go together: the first replaces the second, which the "
            "model learned from its training rows. Give both, as LABEL=SHARE pairs."
        )
    files.check_output(output, [probabilities, rules.loss])
    check_table_name(output)
    named = [label.strip() for label in classes.split(",")] if classes else []
    cells, proba, labels = read_probabilities(probabilities, reading, columns, named)
    decider = Decider.read(rules, labels)
    results = []
    if train_priors:
        proba = decider.adjust(proba, parse_priors(train_priors, labels, "--train-priors"))
        results = [pl.Series(f"adjusted_p_{name}", proba[:, i]) for i, name in enumerate(labels)]
    files.write_results(cells, [*results, *decider.columns(proba)], output, defuse)
