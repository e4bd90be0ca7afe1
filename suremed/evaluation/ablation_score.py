"""The fast half of the ablations: the paper's Tables 2 and 4, its Figure 5, and what each module does."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from suremed.domain.errors import InputError
from suremed.evaluation import filter_tables
from suremed.evaluation.ablation import VARIANTS
from suremed.evaluation.cohort import Cohort, read_cohorts
from suremed.evaluation.draft_tables import draft_scores, draft_systems
from suremed.evaluation.records import RunFolder
from suremed.evaluation.report import Report
from suremed.evaluation.tables import FIXED, NO_PRIORS, SHUFFLED, Cell, Table, markdown_table
from suremed.metrics import clinical
from suremed.metrics.bootstrap import Statistic
from suremed.metrics.text import TextScorer
from suremed.reports.labeller import Labeller

Verdict = Literal["helps", "hurts", "does not help measurably"]


class _Setting(NamedTuple):
    variant: str
    priors: str
    """A filter mode, or `NO_PRIORS`."""


_TABLE_2 = {
    "None of the three": _Setting("plain", "none"),
    "FAVR": _Setting("favr", "none"),
    "FAVR + TSL": _Setting("favr-tsl", "none"),
    "FAVR + filter": _Setting("favr", "dynamic"),
    "FAVR + filter + TSL": _Setting("favr-tsl", "dynamic"),
}
_WITHOUT_PRIORS = {
    "Neither": _Setting("plain", NO_PRIORS),
    "FAVR": _Setting("favr", NO_PRIORS),
    "FAVR + TSL": _Setting("favr-tsl", NO_PRIORS),
}
# With the module, and without it.
_EFFECTS = {
    "FAVR (no priors)": (_WITHOUT_PRIORS["FAVR"], _WITHOUT_PRIORS["Neither"]),
    "TSL (no priors)": (_WITHOUT_PRIORS["FAVR + TSL"], _WITHOUT_PRIORS["FAVR"]),
    "Filter, dynamic against none ({})": (_TABLE_2["FAVR + filter + TSL"], _TABLE_2["FAVR + TSL"]),
    "Filter, dynamic against fixed ({})": (_TABLE_2["FAVR + filter + TSL"], _Setting("favr-tsl", "fixed")),
}


class Ablation(Report):
    verdicts: dict[str, dict[str, Verdict]]
    """By collection and module, on micro-13 F1."""

    def headline(self) -> str:
        lines = [
            [source, module, str(self.collections[source]["effects"].rows[module]["F1"]), verdict]
            for source, verdicts in self.verdicts.items()
            for module, verdict in verdicts.items()
        ]
        table = markdown_table(["Collection", "Module", "Change in micro-13 F1", "Verdict"], lines)
        caveat = "Each variant was trained once, so the intervals leave out the spread between runs."
        return f"{table}\n\n{caveat}"


def score_ablation(out: Path, labeller: Labeller | None = None, *, meteor: bool = True) -> Ablation:
    """Score what `run_variant` saved for every variant. No bundle is needed."""
    if absent := [name for name in VARIANTS if not (out / name / "run.json").is_file()]:
        raise InputError(out, f"has no predictions of {', '.join(absent)}; run `suremed ablate DATA` first")
    cohorts = {name: read_cohorts(RunFolder(out / name), labeller) for name in VARIANTS}
    plans = [RunFolder(out / name).run().plan for name in VARIANTS]
    studies = [[(s.source, s.id) for c in each.values() for s in c.studies] for each in cohorts.values()]
    if any(plan != plans[0] for plan in plans) or any(each != studies[0] for each in studies):
        raise InputError(
            out, "its variants were not run on the same studies; run the ablation again to finish"
        )
    scorer, full = TextScorer(meteor=meteor), cohorts["favr-tsl"]
    tables = {source: _tables({n: each[source] for n, each in cohorts.items()}, scorer) for source in full}
    verdicts = {source: _verdicts(each["effects"]) for source, each in tables.items()}
    return Ablation.of(plans[0], full, scorer, collections=tables, verdicts=verdicts)


def _tables(cohorts: Mapping[str, Cohort], scorer: TextScorer) -> dict[str, Table]:
    full = cohorts["favr-tsl"]
    priors = filter_tables.PRIOR_KINDS[full.facts.prior_kind]
    settings = {*_TABLE_2.values(), *(setting for pair in _EFFECTS.values() for setting in pair)}
    scores = {
        s: draft_scores(full, filter_tables.drafts_by_mode(cohorts[s.variant])[s.priors], scorer)
        for s in settings
    }
    baselines = {name: draft_scores(full, draft_systems(full)[name], scorer) for name in (FIXED, SHUFFLED)}
    effects = {
        name.format(priors): {key: scores[on][key] - scores[off][key] for key in scores[on]}
        for name, (on, off) in _EFFECTS.items()
    }
    return {
        "effects": Table.of(
            "What each module changes", effects, "Paired differences: with it, less without it."
        ),
        "modules": Table.of(
            f"Modules, as the paper's Table 2 ({priors})",
            {name: scores[setting] for name, setting in _TABLE_2.items()},
            "Without the filter, every prior sentence with a finding reaches the decoder.",
        ),
        "modules_no_priors": Table.of(
            "Modules, with no priors", {name: scores[s] for name, s in _WITHOUT_PRIORS.items()} | baselines
        ),
        "modes": filter_tables.mode_table(full, scorer),
        "stale": filter_tables.stale_table(full),
        "findings": _findings(cohorts["favr"], full),
    } | filter_tables.sweep_tables(full)


def _findings(without: Cohort, full: Cohort) -> Table:
    before, after = (
        clinical.per_finding(full.draft_truth, full.stated(cohort.drafts), full.bootstrap)
        for cohort in (without, full)
    )
    counts = {finding: full.facts.train_positives.get(finding, 0) for finding in after}
    rows: dict[str, dict[str, Statistic]] = {}
    for finding in sorted(counts, key=counts.__getitem__):
        on, off = after[finding]["F1"], before[finding]["F1"]
        rows[f"{finding} ({counts[finding]})"] = {"F1 with TSL": on, "F1 without": off, "Change": on - off}
    note = "No priors. Rarest first, with each finding's positives in train."
    return Table.of("F1 by finding, as the paper's Figure 5", rows, note)


def _verdicts(effects: Table) -> dict[str, Verdict]:
    return {module: _verdict(row["F1"]) for module, row in effects.rows.items() if "F1" in row}


def _verdict(change: Cell) -> Verdict:
    return "helps" if change.low > 0 else "hurts" if change.high < 0 else "does not help measurably"
