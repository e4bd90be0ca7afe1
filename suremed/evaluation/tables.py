"""Results as tables of figures with intervals, which print as Markdown or JSON."""

import math
from collections.abc import Mapping

from pydantic import BaseModel

from suremed.metrics.bootstrap import Statistic

MODEL = "Model"
FIXED = "Fixed normal report"
RETRIEVAL = "Nearest neighbour"
SHUFFLED = "Shuffled images"
UNCHECKED = "Before the check"
NO_PRIORS = "No priors"

Rows = Mapping[str, Mapping[str, Statistic]]


class Cell(BaseModel):
    value: float
    low: float
    high: float
    """With `low`, the 95% bootstrap interval."""
    n: int

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


class Table(BaseModel):
    title: str
    note: str = ""
    rows: dict[str, dict[str, Cell]]
    """By row, then by column. A figure that is undefined on these data is left out."""

    @classmethod
    def of(cls, title: str, rows: Rows, note: str = "") -> "Table":
        cells = {
            name: {column: cell(s) for column, s in row.items() if not math.isnan(s.value)}
            for name, row in rows.items()
        }
        return cls(title=title, note=note, rows={name: row for name, row in cells.items() if row})

    @classmethod
    def by_column(cls, title: str, columns: Rows, note: str = "") -> "Table":
        names = dict.fromkeys(name for column in columns.values() for name in column)
        rows = {name: {key: each[name] for key, each in columns.items() if name in each} for name in names}
        return cls.of(title, rows, note)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows.values() for column in row))

    def markdown(self) -> str:
        lines = [
            [name, *(str(row.get(column, "")) for column in self.columns), _counts(row)]
            for name, row in self.rows.items()
        ]
        parts = (f"### {self.title}", self.note, markdown_table(["", *self.columns, "n"], lines))
        return "\n\n".join(filter(None, parts))


def cell(statistic: Statistic) -> Cell:
    low, high = statistic.interval
    return Cell(value=round(statistic.value, 5), low=round(low, 5), high=round(high, 5), n=statistic.n)


def markdown_table(header: list[str], lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *lines))


def _counts(row: Mapping[str, Cell]) -> str:
    return ", ".join(dict.fromkeys(str(each.n) for each in row.values()))
