"""Which flags the user typed for the running command, as opposed to those left at a default."""

from pathlib import Path

import click
from click.core import ParameterSource


def given_flags(*names: str) -> list[str]:
    """Those of the running command's named parameters that the user typed, as flags."""
    context = click.get_current_context()
    return [
        parameter.opts[0]
        for parameter in context.command.params
        if parameter.name in names
        and context.get_parameter_source(parameter.name) is ParameterSource.COMMANDLINE
    ]


def typed_flags(without: tuple[str, ...]) -> list[str]:
    """The other flags that the user typed, with their values but with no trace of folders."""
    context = click.get_current_context()
    words = []
    for parameter in context.command.params:
        name = str(parameter.name)
        if name in without or not given_flags(name):
            continue
        value = context.params[name]
        if isinstance(value, bool):
            words.append(parameter.opts[0] if value else parameter.secondary_opts[0])
        else:
            value = Path(value).name if name == "loss" else value
            if name == "bounds":
                value = ",".join("" if end is None else f"{end:.15g}" for end in value)
            values = value if parameter.multiple else [value]
            words.extend(f"{parameter.opts[0]}={one}" for one in values)
    return words
