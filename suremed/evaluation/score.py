"""The fast half of an evaluation: saved predictions to tables and figures. No model runs here."""

from pathlib import Path

from suremed.evaluation import _filter_tables
from suremed.evaluation._cohort import Cohort, read_cohorts
from suremed.evaluation._draft_tables import draft_tables
from suremed.evaluation._image_tables import image_tables
from suremed.evaluation._targets import Outcome, judge, targets_markdown
from suremed.evaluation.records import Run, RunFolder
from suremed.evaluation.report import Report
from suremed.evaluation.tables import Table
from suremed.evaluation.text import TextScorer
from suremed.reports.labeller import Labeller


class Evaluation(Report):
    bundle: str
    targets: list[Outcome]

    def headline(self) -> str:
        targets = targets_markdown(self.targets) if self.targets else "These collections have no targets."
        return f"Bundle `{self.bundle[:12]}`.\n\n{targets}"


def score(folder: Path, labeller: Labeller | None = None, *, meteor: bool = True) -> Evaluation:
    """Score what `collect` saved. Each collection is scored on its own."""
    saved = RunFolder(folder)
    run, cohorts = saved.run(), read_cohorts(saved, labeller)
    has_reports = any(cohort.has_reports for cohort in cohorts.values())
    scorer = TextScorer(meteor=meteor and has_reports)
    collections = {source: _tables(cohort, run, scorer) for source, cohort in cohorts.items()}
    return Evaluation.of(
        run.plan, cohorts, scorer, collections=collections, bundle=run.bundle, targets=judge(collections)
    )


def _tables(cohort: Cohort, run: Run, scorer: TextScorer) -> dict[str, Table]:
    tables = draft_tables(cohort, scorer) if cohort.has_reports else {}
    tables |= image_tables(cohort)
    tables["filter_auc"] = _filter_tables.filter_auc(cohort, run.plan.probes)
    tables["kept"] = _filter_tables.kept_table(cohort)
    if cohort.has_reports and run.modes:
        tables["modes"] = _filter_tables.mode_table(cohort, scorer)
        tables["stale"] = _filter_tables.stale_table(cohort)
    tables |= _filter_tables.sweep_tables(cohort)
    return {key: table for key, table in tables.items() if table.rows}
