"""What an evaluation and an ablation both end in: tables for each collection, saved three ways."""

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from suremed.evaluation import figures
from suremed.evaluation.cohort import Cohort
from suremed.evaluation.records import Plan
from suremed.evaluation.tables import Table
from suremed.metrics.text import TextScorer


class Report(BaseModel):
    split: str
    studies: dict[str, int]
    """How many were scored, by collection."""
    retrieved_from: dict[str, int]
    """How many `train` studies the nearest-neighbour baseline chose among."""
    missing: int
    """Studies with no prediction: unreadable, or not reached before the run stopped."""
    warnings: list[str]
    collections: dict[str, dict[str, Table]]

    @classmethod
    def of(cls, plan: Plan, cohorts: Mapping[str, Cohort], scorer: TextScorer, **fields: Any) -> Self:
        studies = {source: len(cohort.studies) for source, cohort in cohorts.items()}
        galleries = {source: len(cohort.gallery) for source, cohort in cohorts.items() if cohort.gallery}
        missing = sum(facts.studies for facts in plan.collections.values()) - sum(studies.values())
        warnings = [f"Studies with no prediction, which are left out: {missing}."] if missing else []
        return cls(
            split=plan.split,
            studies=studies,
            retrieved_from=galleries,
            missing=missing,
            warnings=warnings + scorer.warnings,
            **fields,
        )

    @abstractmethod
    def headline(self) -> str:
        """The main result, as Markdown."""

    def summary(self) -> str:
        scope = (
            f"The `{self.split}` split (studies: {_listed(self.studies)}). Drafts have no priors and no "
            "indication unless stated. Intervals are 95%, from a bootstrap over patients."
        )
        if self.retrieved_from:
            scope += f" Nearest neighbours are from `train` ({_listed(self.retrieved_from)})."
        return "\n\n".join([scope, *self.warnings, self.headline()])

    def markdown(self) -> str:
        parts = [f"# {type(self).__name__}", self.summary()]
        for source, tables in self.collections.items():
            parts += [f"## {source}", *(table.markdown() for table in tables.values())]
        return "\n\n".join(parts) + "\n"

    def save(self, folder: Path) -> None:
        """Write `results.json`, `results.md` and `figures/`."""
        (folder / "results.json").write_text(self.model_dump_json(indent=1), encoding="utf-8")
        (folder / "results.md").write_text(self.markdown(), encoding="utf-8")
        for source, tables in self.collections.items():
            figures.draw(tables, folder / "figures", source)


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{source} {count}" for source, count in counts.items())
