"""What a user may dictate about a file, and what a model remembers about its training file."""

from collections.abc import Sequence
from dataclasses import dataclass

from credenet._checks import whole_number
from credenet._errors import CredenetError, Phrase, argument
from credenet._io.names import quote
from credenet._records import record

NO_HEADER = Phrase("header=False.", "--no-header.")


def reader_argument(name: str) -> Phrase:
    """Name an argument of ``read_table`` where the table may have come from elsewhere."""
    return Phrase(f"read_table's {name}", argument(name).command)


@record("conventions")
@dataclass(frozen=True)
class Conventions:
    """The habits of a training file, for files to predict that are too short to show their own.

    ``columns`` lists all of that file's columns, so that a file without a header can be matched
    whether or not it still has the target and the ``dropped`` columns.
    """

    missing: tuple[str, ...] = ()
    day_first: bool | None = None
    decimal: str | None = None
    separator: str | None = None
    header: bool = True
    columns: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    encoding: str | None = None


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Overrides for the reader's guesses, as ``read_table`` documents them, and what it expects."""

    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    header_line: int | None = None
    skip: int | None = None
    day_first: bool | None = None
    missing: Sequence[str | float] = ()
    categorical: Sequence[str | int] = ()
    drop: Sequence[str | int] = ()
    unbounded: Sequence[str] = ()  # columns of limits, in which infinity stands for an open end
    inputs: Sequence[str] | None = None  # the columns that a model uses, if the file is for one
    training: Conventions = Conventions()  # how that model's own file was written

    def check(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise CredenetError(
                argument("decimal"), f" takes a point or a comma, not {quote(self.decimal)}."
            )
        for name, least in (("header_line", 1), ("skip", 0)):
            if (value := getattr(self, name)) is not None:
                whole_number(name, value, least)
        if self.header_line and self.header is False:
            raise CredenetError(
                argument("header_line"), " names a header, so leave out ", NO_HEADER
            )

    @property
    def n_lines_above(self) -> int:
        return self.header_line - 1 if self.header_line else self.skip or 0


@dataclass(frozen=True)
class Dialect:
    """How a file turned out to be written. What does not apply to its format is None."""

    format: str
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header: bool = True
    decimal: str | None = None
    day_first: bool | None = None

    def describe(self) -> str:
        settings = {
            "sheet": self.sheet,
            "encoding": self.encoding,
            "separator": self.separator,
            "decimal mark": self.decimal,
        }
        facts = [self.format, *(f"{name} {value!r}" for name, value in settings.items() if value)]
        facts.append("with a header" if self.header else "without a header")
        if self.day_first is not None:
            facts.append("dates with the " + ("day first" if self.day_first else "month first"))
        return ", ".join(facts)
