"""The command line.

Each command's module imports nothing heavier than click until the command runs, so that
``--help`` and a mistyped flag answer at once.
"""

import click

from credenet._cli.commands import (
    compare,
    decide,
    demo,
    effect,
    evaluate,
    export,
    fit,
    inspect,
    predict,
    report,
    suggest,
    update,
)
from credenet._cli.failures import PoliteGroup

__all__ = ["main"]


@click.group(
    cls=PoliteGroup,
    commands=[
        demo.demo,
        inspect.inspect,
        fit.fit,
        predict.predict,
        evaluate.evaluate,
        update.update,
        report.report,
        effect.effect,
        compare.compare,
        decide.decide,
        suggest.suggest,
        export.export,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="credenet")
def main() -> None:
    """Bayesian neural networks for tables: predictions with error bars, and nothing to tune.

    Start with `credenet demo`, or with `credenet fit TABLE --target COLUMN`.
    """
