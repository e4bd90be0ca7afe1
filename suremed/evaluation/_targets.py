"""The project's targets for the default bundle, and where each figure is found."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel

from suremed.evaluation.tables import FIXED, MODEL, RETRIEVAL, SHUFFLED, Cell, Table, markdown_table


class Outcome(BaseModel):
    measure: str
    figure: Cell
    baselines: dict[str, float]
    target: str
    met: bool


@dataclass(frozen=True)
class _Target:
    measure: str
    table: str
    row: str
    bound: float
    column: str = MODEL
    source: str = "openi"
    at_most: bool = False
    baseline_row: str = ""
    """Where the baseline is another row, and not the row's other columns."""


_BASELINES = (FIXED, RETRIEVAL, SHUFFLED, "As tagged", "Always PA", "Train prevalence")
_TARGETS = (
    _Target("Frontal or lateral, given Open-i's tags", "views", "Frontal or lateral", 0.995),
    _Target("PA or AP on NIH, tag withheld", "views", "PA or AP", 0.99, "Tag withheld", source="nih"),
    _Target("Mean AUC of the six common findings", "auc", "Mean of the six common findings", 0.85),
    _Target("Micro-13 F1 of the drafts", "clinical", "Micro-13 F1", 0.38),
    _Target("BLEU-4", "text", "BLEU-4", 0.15),
    _Target("BLEU-4 on studies with a finding", "text_with_finding", "BLEU-4", 0.135),
    _Target("Filter AUC", "filter_auc", "All findings", 0.82),
    _Target(
        "Supported sentences kept (simulated priors)",
        "kept",
        "dynamic, all findings",
        0.75,
        "Supported kept",
        baseline_row="none, all findings",
    ),
    _Target(
        "Stale sentences kept (simulated priors)",
        "kept",
        "dynamic, all findings",
        0.30,
        "Stale kept",
        at_most=True,
        baseline_row="none, all findings",
    ),
    _Target(
        "Drafts with a mask, or a comparison with no prior",
        "faults",
        "Has a mask or a comparison",
        0,
        at_most=True,
    ),
    _Target(
        "Labeller's micro-13 F1",
        "labeller",
        "Labeller",
        0.90,
        "F1",
        baseline_row="Every mention taken as present",
    ),
)


def judge(collections: Mapping[str, Mapping[str, Table]]) -> list[Outcome]:
    """The targets that these collections measure."""
    outcomes = []
    for target in _TARGETS:
        table = collections.get(target.source, {}).get(target.table)
        if table and target.column in table.rows.get(target.row, {}):
            outcomes.append(_judge(target, table))
    return outcomes


def _judge(target: _Target, table: Table) -> Outcome:
    row = table.rows[target.row]
    figure = row[target.column]
    baselines = {name: row[name].value for name in _BASELINES if name in row}
    if target.baseline_row:
        baselines = {target.baseline_row: table.rows[target.baseline_row][target.column].value}
    return Outcome(
        measure=target.measure,
        figure=figure,
        baselines=baselines,
        target=f"{'≤' if target.at_most else '≥'} {target.bound:g}",
        met=figure.value <= target.bound if target.at_most else figure.value >= target.bound,
    )


def targets_markdown(outcomes: list[Outcome]) -> str:
    lines = [
        [
            outcome.measure,
            str(outcome.figure),
            "; ".join(f"{name} {value:.3f}" for name, value in outcome.baselines.items()),
            outcome.target,
            "yes" if outcome.met else "**no**",
        ]
        for outcome in outcomes
    ]
    return markdown_table(["Measure", "Figure (95% interval)", "Baselines", "Target", "Met"], lines)
