"""How a command ends when something other than the program is at fault."""

import os
import sys
import warnings
from typing import Any

import click

from credenet._cli.messages import note, warn
from credenet._errors import CredenetError, notice_of

MISTAKE = 2
# A shell reports 128 plus the number of the signal.
INTERRUPTED, PIPE_CLOSED = 130, 141


class PoliteGroup(click.Group):
    """Turns mistakes into messages. Anything else is a bug, and keeps its traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of the work, not of the alphabet."""
        return list(self.commands)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        """Click would keep the last value of a repeated flag, and drop the others in silence."""
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None:
            trial = click.Context(command, ctx, resilient_parsing=True)
            *_, typed = command.make_parser(trial).parse_args(list(rest))
            for flag in typed:
                has_value = not getattr(flag, "is_flag", False) or flag.secondary_opts
                if has_value and not flag.multiple and typed.count(flag) > 1:
                    spelled = "/".join(flag.opts + flag.secondary_opts)
                    raise CredenetError(f"{spelled} takes one value. Give it once.")
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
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


def _show_warning(message: Warning | str, *details: Any, **more_details: Any) -> None:
    warn(notice_of(message))


def _abandon_output() -> None:
    """Keep Python from failing once more, aloud, when it flushes standard output at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
