"""The fast half of an evaluation: saved predictions to tables and figures. No model runs here."""

from pathlib import Path

from suremed.evaluation import filter_tables
from suremed.evaluation.cohort import Cohort, read_cohorts
from suremed.evaluation.draft_tables import draft_tables
from suremed.evaluation.image_tables import image_tables
from suremed.evaluation.records import Run, RunFolder
from suremed.evaluation.report import Report
from suremed.evaluation.safety_tables import check_table, denial_table, open_prior_table
from suremed.evaluation.tables import Table, markdown_table
from suremed.metrics.text import TextScorer
from suremed.reports.labeller import Labeller

_HEADLINE = (
    ("auc", "Mean of the six common findings"),
    ("clinical", "Micro-13 F1"),
    ("certainty", "Stated findings that are right"),
    ("certainty", "Studies with a finding whose draft has none"),
    ("denials", "Pneumothorax"),
    ("filter_auc", "All findings"),
    ("kept", "dynamic, all findings"),
    ("ratio", "Mean error"),
)
"""Tables, and a row of each."""


class Evaluation(Report):
    bundle: str
    drafter: str | None = None

    def headline(self) -> str:
        lines = []
        for source, tables in self.collections.items():
            for key, row in _HEADLINE:
                if (table := tables.get(key)) and row in table.rows:
                    figures = "; ".join(f"{name} {cell.value:.3f}" for name, cell in table.rows[row].items())
                    lines.append([source, f"{table.title}: {row}", figures])
        model = f"Bundle `{self.bundle[:12]}`" + (f", drafter `{self.drafter}`" if self.drafter else "")
        return f"{model}.\n\n{markdown_table(['Collection', 'Measure', 'Figures'], lines)}"


def score(folder: Path, labeller: Labeller | None = None, *, meteor: bool = True) -> Evaluation:
    """Score what `collect` saved. Each collection is scored on its own."""
    saved = RunFolder(folder)
    run, cohorts = saved.run(), read_cohorts(saved, labeller)
    has_reports = any(cohort.has_reports for cohort in cohorts.values())
    scorer = TextScorer(meteor=meteor and has_reports)
    tables = {source: _tables(cohort, run, scorer) for source, cohort in cohorts.items()}
    return Evaluation.of(
        run.plan, cohorts, scorer, collections=tables, bundle=run.bundle, drafter=run.drafter
    )


def _tables(cohort: Cohort, run: Run, scorer: TextScorer) -> dict[str, Table]:
    tables = draft_tables(cohort, scorer) if cohort.has_reports else {}
    tables |= image_tables(cohort)
    tables["filter_auc"] = filter_tables.filter_auc(cohort, run.plan.probes)
    tables["filter_sides"] = filter_tables.side_table(cohort)
    tables["denials"] = denial_table(cohort)
    tables["check"] = check_table(cohort)
    tables["kept"] = filter_tables.kept_table(cohort)
    if cohort.has_reports and run.modes:
        tables["modes"] = filter_tables.mode_table(cohort, scorer)
        tables["left_open"] = open_prior_table(cohort)
        tables["stale"] = filter_tables.stale_table(cohort)
    tables |= filter_tables.sweep_tables(cohort)
    return {key: table for key, table in tables.items() if table.rows}
