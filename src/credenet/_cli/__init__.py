"""The command line.

`usage` declares each command's flags, and imports nothing heavier than click. The module that does
a command's work is imported only when it runs, so ``--help`` and a mistyped flag answer at once.
"""

import click

from credenet._cli import usage
from credenet._cli.program import PoliteGroup, Subcommand

__all__ = ["main"]


@click.group(
    cls=PoliteGroup,
    commands=[
        Subcommand("demo", usage.DemoFlags, "demo"),
        Subcommand("inspect", usage.InspectFlags, "fitting"),
        Subcommand("fit", usage.FitFlags, "fitting"),
        Subcommand("predict", usage.PredictFlags, "predicting"),
        Subcommand("evaluate", usage.EvaluateFlags, "scoring"),
        Subcommand("update", usage.UpdateFlags, "fitting"),
        Subcommand("report", usage.ReportFlags, "scoring"),
        Subcommand("effect", usage.EffectFlags, "scoring"),
        Subcommand("compare", usage.CompareFlags, "fitting"),
        Subcommand("decide", usage.DecideFlags, "deciding"),
        Subcommand("suggest", usage.SuggestFlags, "suggesting"),
        Subcommand("export", usage.ExportFlags, "exporting"),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="credenet")
def main() -> None:
    """Bayesian neural networks for tables: predictions with error bars, and nothing to tune.

    Start with `credenet demo`, or with `credenet fit TABLE --target COLUMN`.
    """
