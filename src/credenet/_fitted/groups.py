"""What a fit to groups of rows found, and which groups an update has made known."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from credenet._arrays import FloatArray
from credenet._data.groups import GROUPS, read_labels
from credenet._errors import CredenetError
from credenet._io.names import quote, quote_all
from credenet._records import record
from credenet._wording import count, percent


@record("groups.level")
@dataclass(frozen=True)
class LevelSummary:
    """One level of groups.

    Attributes
    ----------
    variance : array of shape (targets,)
        Between its groups, averaged over the training rows. For classes, in log odds.
    share : (median, lower, upper)
        Its part of the scatter about the predictions, averaged over the targets, with 90% bounds.
    slopes : tuple of str
        The columns whose slopes were allowed to differ by group.
    labels : tuple of str
        The groups that `update` has seen. A fit leaves none.
    """

    name: str
    n_groups: int
    variance: FloatArray
    share: tuple[float, float, float]
    slopes: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()


@record("groups")
@dataclass(frozen=True)
class GroupSummary:
    """``are_replicates`` if the fit found the groups itself. Format 2 holds no ``levels``.

    ``n_groups`` counts the outermost level's. ``between_share`` is the share of the scatter that
    lies between groups of any level, and ``residual`` the variance that is left within them.
    """

    n_groups: int
    between_share: float
    are_replicates: bool
    levels: tuple[LevelSummary, ...] = ()
    residual: FloatArray | None = None

    def components(self) -> dict[str, FloatArray]:
        found = {level.name: level.variance for level in self.levels}
        return found if self.residual is None else found | {"residual": self.residual}

    def read(self, groups: Any, n_rows: int) -> list[pl.Series]:
        """The labels of each level in turn. A level that is left out has gaps."""
        given, names = read_labels(groups, n_rows), [level.name for level in self.levels]
        is_unnamed = list(given) == [f"group{at}" for at in range(len(names))]
        if is_unnamed or len(given) == len(names) == 1:
            return list(given.values())
        if not (given.keys() <= set(names) or given.keys() >= set(names)):
            raise CredenetError(
                f"The model's groups are {quote_all(names)}, but ",
                GROUPS,
                f" gives {quote_all(list(given))}. Give a column of each name that you know.",
            )
        gaps = pl.Series(dtype=pl.String).extend_constant(None, n_rows)
        return [given.get(name, gaps) for name in names]

    def sentences(self) -> Iterator[str]:
        """One for each level."""
        kind = "sets of replicates" if self.are_replicates else "groups"
        if not self.levels:
            yield f"{self.n_groups:,} {kind}, with {self.between_share:.0%} of the scatter."
        for level in self.levels:
            share, lower, upper = map(percent, (round(one, 3) for one in level.share))
            name = "" if level.name == "group" else f" by {quote(level.name)}"
            words = f"{level.n_groups:,} {kind}{name}, with {share} of the scatter between them"
            words += f" (90% interval {lower} to {upper})"
            if level.slopes:
                words += f", and slopes of their own in {quote_all(level.slopes)}"
            known = f"It knows {count(len(level.labels), 'group')}, and takes any other as new."
            yield f"{words}. {known if level.labels else 'It predicts a new one.'}"
