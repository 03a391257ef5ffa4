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
    warn(notice_of(message).for_command())


def _abandon_output() -> None:
    """Keep Python from failing once more, aloud, when it flushes standard output at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
