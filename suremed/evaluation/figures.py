"""Matplotlib figures, each drawn from one table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from suremed.evaluation.tables import Cell, Table
from suremed.metrics.bootstrap import Floats

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
_COLOURS = ("#0072B2", "#999999", "#E69F00", "#CC79A7", "#009E73", "#D55E00")


def draw(tables: Mapping[str, Table], folder: Path, prefix: str) -> None:
    """Write `<prefix>-<table>.png` for each table that has a figure."""
    folder.mkdir(parents=True, exist_ok=True)
    for key, table in tables.items():
        if plot := _PLOTS.get(key):
            figure = Figure(figsize=(8, 5), layout="constrained")
            axes = figure.add_subplot()
            axes.set_prop_cycle(color=_COLOURS)
            axes.spines[["top", "right"]].set_visible(False)
            plot(axes, table)
            figure.suptitle(f"{prefix}: {table.title}", wrap=True)
            figure.legend(loc="outside lower center", ncols=3, frameon=False)
            figure.savefig(folder / f"{prefix}-{key}.png", dpi=110)


def _bars(axes: Axes, table: Table, columns: Sequence[str] = ()) -> None:
    columns = columns or table.columns
    height = 0.8 / len(columns)
    for offset, column in enumerate(columns):
        cells = {index: row[column] for index, row in enumerate(table.rows.values()) if column in row}
        places = np.array(list(cells)) - 0.4 + (offset + 0.5) * height
        values, lows, highs = _figures(cells.values())
        errors = np.clip([values - lows, highs - values], 0, None)
        axes.barh(places, values, height, xerr=errors, label=column, error_kw={"linewidth": 0.7})
    axes.set_yticks(range(len(table.rows)), list(table.rows))
    axes.invert_yaxis()
    axes.set_xlabel("Figure, with its 95% interval")


def _f1_bars(axes: Axes, table: Table) -> None:
    _bars(axes, table, [column for column in table.columns if column.startswith("F1")])


def _sweep(axes: Axes, table: Table) -> None:
    thresholds = [float(name) for name in table.rows]
    for column in table.columns:
        values, lows, highs = _figures(row[column] for row in table.rows.values())
        (line,) = axes.plot(thresholds, values, marker="o", label=column)
        axes.fill_between(thresholds, lows, highs, color=line.get_color(), alpha=0.2)
    axes.set(xlabel="Threshold", ylabel="Share of sentences kept", ylim=(0, 1.02))


def _figures(cells: Iterable[Cell]) -> Floats:
    return np.array([(cell.value, cell.low, cell.high) for cell in cells]).T


_PLOTS: dict[str, Callable[[Axes, Table], None]] = {
    "clinical": _bars,
    "findings": _f1_bars,
    "text": _bars,
    "auc": _bars,
    "heat_maps": _bars,
    "filter_auc": _bars,
    "stale": _bars,
    "modules": _f1_bars,
    "modules_no_priors": _f1_bars,
    "modes": _f1_bars,
    "sweep_tau": _sweep,
    "sweep_tau_high": _sweep,
}
