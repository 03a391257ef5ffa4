"""How a command runs: its flags are parsed into one record, and a mistake becomes a message."""

import os
import sys
import warnings
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click

from credenet._cli.messages import note, warn
from credenet._errors import CredenetError, notice_of

MISTAKE = 2
# A shell reports 128 plus the number of the signal.
INTERRUPTED, PIPE_CLOSED = 130, 141


def flag(usage: str, help: str, type: Any = None, **settings: Any) -> Any:
    """Declare a flag as a manual does: ``-o --output FILE``, or ``--drop COLS...`` to repeat it."""
    words = usage.removesuffix("...").split()
    spellings = [word for word in words if word.startswith("-")]
    settings["metavar"] = " ".join(words[len(spellings) :]) or None
    settings["multiple"] = usage.endswith("...")
    return click.Option(spellings, help=help, type=type, **settings)


def operand(usage: str, **settings: Any) -> Any:
    """Declare an argument that goes by its position: ``TABLE``, or ``[TABLE]`` if optional."""
    return click.Argument([usage.strip("[]")], required=usage[0] != "[", **settings)


class FlagGroup:
    """Flags, or further groups, whose values are passed to ``bundle`` under the given names."""

    def __init__(self, bundle: Callable[..., Any], **members: Any) -> None:
        self.bundle, self.members = bundle, members

    def __iter__(self) -> Iterator[click.Parameter]:
        for member in self.members.values():
            yield from member if isinstance(member, FlagGroup) else [member]

    def gather(self, values: dict[str, Any]) -> Any:
        own = {
            name: member.gather(values) if isinstance(member, FlagGroup) else values[member.name]
            for name, member in self.members.items()
        }
        return self.bundle(**own)


def group(bundle: Any, **members: Any) -> Any:
    """By default the members are those that ``bundle``, a named tuple, declares in its fields."""
    return FlagGroup(bundle, **(members or bundle._field_defaults))


class Subcommand(click.Command):
    """Hands a record of ``flags`` to the function of the command's name in ``module``."""

    def __init__(self, name: str, flags: type, module: str) -> None:
        self.flags, self.address = group(flags), f"{__package__}.{module}:{name}"
        super().__init__(name, params=list(self.flags), help=flags.__doc__)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Also keep the flags as they were typed, for `given_flags` and `typed_words`."""
        texts, _, typed = self.make_parser(ctx).parse_args(list(args))
        flags = [one for one in self.params if one in typed and isinstance(one, click.Option)]
        for one in flags:
            # Click would keep the last value of a repeated flag, and drop the others in silence.
            has_value = not one.is_flag or one.secondary_opts
            if has_value and not one.multiple and typed.count(one) > 1:
                spelled = "/".join(one.opts + one.secondary_opts)
                raise CredenetError(f"{spelled} takes one value. Give it once.")
        ctx.obj = {one: texts[one.name] for one in flags}
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        ctx.invoke(resolve_name(self.address), self.flags.gather(ctx.params))


def given_flags(*wanted: str | FlagGroup) -> list[str]:
    """Those of these flags, or of these groups' flags, that the user typed."""
    members = [one for own in wanted if isinstance(own, FlagGroup) for one in own]
    typed = click.get_current_context().obj
    return [one.opts[0] for one in typed if one.opts[0] in wanted or one in members]


def typed_words(without: Collection[str]) -> Iterator[str]:
    """The other flags that the user typed, with their values but with no trace of folders."""
    for one, value in click.get_current_context().obj.items():
        if (name := one.opts[0]) in without:
            continue
        if one.is_flag:
            yield name if value else one.secondary_opts[0]
        else:
            for text in value if one.multiple else [value]:
                yield f"{name}={Path(text).name if one.metavar == 'FILE' else text}"


class PoliteGroup(click.Group):
    """Turns mistakes into messages. Anything else is a bug, and keeps its traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of the work, not of the alphabet."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: warn(notice_of(message))
                return super().invoke(ctx)
        except BrokenPipeError:
            _abandon_output()
            ctx.exit(PIPE_CLOSED)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except CredenetError as error:
            message = notice_of(error).for_command()
        except MemoryError:
            message = "Out of memory. Use fewer rows or columns, or a larger machine."
        except OSError as error:
            place = f": {error.filename}" if error.filename else ""
            message = f"{error.strerror or error}{place}."
            _abandon_output()
        note(f"Error: {message}")
        ctx.exit(MISTAKE)


def _abandon_output() -> None:
    """Keep Python from failing once more, aloud, when it flushes standard output at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
