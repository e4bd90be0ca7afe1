"""How good the drafts are, with no priors and no indication."""

from collections.abc import Sequence

from suremed.datasets.simulation import side_stated
from suremed.domain.observation import Concept
from suremed.domain.vocabulary import FINDINGS, Finding, Side, Status
from suremed.evaluation.cohort import Cohort
from suremed.evaluation.records import Prediction
from suremed.evaluation.tables import FIXED, MODEL, RETRIEVAL, SHUFFLED, Table, transpose
from suremed.language.reading import compares, read
from suremed.language.sentences import MASK
from suremed.metrics import clinical
from suremed.metrics.bootstrap import Statistic
from suremed.metrics.text import TextScorer

FIXED_REPORT = (
    "The heart size and mediastinal contours are within normal limits. The lungs are clear. "
    "There is no focal airspace consolidation. No pleural effusion or pneumothorax. "
    "There are no acute bony abnormalities."
)
_Systems = dict[str, list[str]]


def draft_tables(cohort: Cohort, scorer: TextScorer) -> dict[str, Table]:
    systems = _systems(cohort)
    return {
        "clinical": _clinical(cohort, systems),
        "findings": _findings(cohort, systems),
        "text": _text(cohort, systems, scorer),
        "faults": Table.of(
            "Faults in the drafts",
            transpose({name: _faults(cohort, texts) for name, texts in systems.items()}),
            "Shares of studies. A wholly normal draft states no abnormality of any kind.",
        ),
        "certainty": _certainty(cohort, systems),
        "authors": Table.of(
            "Who worded the drafts",
            {
                "Finding sentences by the decoder": {
                    MODEL: cohort.bootstrap.share([s.by_decoder for s in cohort.studies])
                }
            },
            "The others are in plain wording, or another model's.",
        ),
        "drafted_sides": _sides(cohort, systems),
        "labeller": _labeller(cohort),
    }


def draft_scores(cohort: Cohort, drafts: Sequence[str], scorer: TextScorer) -> dict[str, Statistic]:
    """The columns of the paper's ablation tables. Precision, recall and F1 are micro-13."""
    text = scorer.score(drafts, [study.findings for study in cohort.studies], cohort.bootstrap)
    shown = {name: score for name, score in text.items() if name not in ("BLEU-2", "BLEU-3")}
    return shown | clinical.micro(cohort.draft_truth, cohort.stated(drafts), cohort.bootstrap)


def _systems(cohort: Cohort) -> _Systems:
    drafts = [study.draft for study in cohort.studies]
    titles = dict.fromkeys(title for study in cohort.studies for title in study.beside)
    beside = {title: [study.beside.get(title, "") for study in cohort.studies] for title in titles}
    systems = {MODEL: drafts, **beside, FIXED: [FIXED_REPORT] * len(drafts)}
    if cohort.neighbours:
        systems[RETRIEVAL] = [nearest[0].findings if nearest else "" for nearest in cohort.neighbours]
    return systems | {SHUFFLED: [drafts[donor] for donor in cohort.donors]}


def _text(cohort: Cohort, systems: _Systems, scorer: TextScorer) -> Table:
    references = [study.findings for study in cohort.studies]
    scores = {name: scorer.score(texts, references, cohort.bootstrap) for name, texts in systems.items()}
    return Table.of("Text", transpose(scores), "Against the report's Findings. These show fluency only.")


def _clinical(cohort: Cohort, systems: _Systems) -> Table:
    truth, bootstrap, columns = cohort.draft_truth, cohort.bootstrap, {}
    for name, texts in systems.items():
        stated = cohort.stated(texts)
        averages = {
            "Micro-13": clinical.micro(truth, stated, bootstrap),
            "Micro-14": clinical.micro(
                clinical.with_no_finding(truth), clinical.with_no_finding(stated), bootstrap
            ),
            "Macro": clinical.macro(truth, stated, bootstrap),
        }
        columns[name] = {f"{kind} {key}": s for kind, scores in averages.items() for key, s in scores.items()}
    note = "The labelled text against the collection's labels; uncertain counts as present. n is positives."
    return Table.of("Clinical accuracy", transpose(columns), note)


def _findings(cohort: Cohort, systems: _Systems) -> Table:
    rows: dict[str, dict[str, Statistic]] = {}
    for name, texts in systems.items():
        for finding, scores in clinical.per_finding(
            cohort.draft_truth, cohort.stated(texts), cohort.bootstrap
        ).items():
            rows.setdefault(finding, {}).update(
                scores if name == MODEL else {f"F1, {name.lower()}": scores["F1"]}
            )
    return Table.of("Clinical accuracy by finding", rows, "n is positives.")


def _faults(cohort: Cohort, texts: Sequence[str]) -> dict[str, Statistic]:
    outcomes = [_faults_of(cohort, s, text) for s, text in zip(cohort.studies, texts, strict=True)]
    names = dict.fromkeys(name for each in sorted(outcomes, key=len, reverse=True) for name in each)
    return {
        name: cohort.bootstrap.share([[o[name]] if name in o else [] for o in outcomes]) for name in names
    }


def _faults_of(cohort: Cohort, study: Prediction, text: str) -> dict[str, bool]:
    """Whether the draft has each fault that this study could show."""
    if not study.findings:
        return {}
    sentences = [sentence.text for sentence in cohort.label(text).sentences]
    masked, comparing = bool(MASK.search(text)), any(map(compares, sentences))
    normal = bool(text) and not cohort.states(text) and not any(m.seen for s in sentences for m in read(s))
    faults = {
        "Has a mask such as XXXX": masked,
        "Compares with no prior": comparing,
        "Has a mask or a comparison": masked or comparing,
        "No draft written": not text,
    }
    if any(study.labels.values()):
        faults["Wholly normal, study has one of the 13 findings"] = normal
    if study.abnormal:
        faults["Wholly normal, study has any abnormality"] = normal
    elif study.labels:
        faults["States an abnormality, study is normal"] = bool(text) and not normal
    return faults


def _certainty(cohort: Cohort, systems: _Systems) -> Table:
    def column(texts: Sequence[str]) -> dict[str, Statistic]:
        judged = [
            (study.labels if study.findings else {}, cohort.label(text), _drafted_sides(cohort, text))
            for study, text in zip(cohort.studies, texts, strict=True)
        ]

        def right(status: Status) -> Statistic:
            return cohort.bootstrap.share(
                [
                    [truth[f] for f, said in report.labels.items() if said is status and f in truth]
                    for truth, report, _ in judged
                ]
            )

        silent = [[not report.present] if any(truth.values()) else [] for truth, report, _ in judged]
        sided = [
            [f in sides for f in report.present if truth.get(f) and "side" in Concept(f).fields]
            for truth, report, sides in judged
        ]
        return {
            "Stated findings that are right": right(Status.POSITIVE),
            "Hedged findings that are right": right(Status.UNCERTAIN),
            "Studies with a finding whose draft has none": cohort.bootstrap.share(silent),
            "Rightly drafted findings that get a side": cohort.bootstrap.share(sided),
        }

    note = "Of the 13 findings. The last row counts those that can have a side."
    return Table.of(
        "How sure, and where", transpose({name: column(texts) for name, texts in systems.items()}), note
    )


def _sides(cohort: Cohort, systems: _Systems) -> Table:
    drafted = {name: [_drafted_sides(cohort, text) for text in texts] for name, texts in systems.items()}
    drafted["Usual side in train"] = [
        {finding: side for finding, side in cohort.facts.usual_sides.items() if finding in sides}
        for sides in drafted[MODEL]
    ]
    return Table.of(
        "Drafted sides",
        {name: _side_agreement(cohort, sides) for name, sides in drafted.items() if name != FIXED},
        "Where both the draft and the study give a finding a side.",
    )


def _side_agreement(cohort: Cohort, claimed: Sequence[dict[Finding, Side]]) -> dict[str, Statistic]:
    pairs = [
        [{side, study.sides[finding]} for finding, side in sides.items() if finding in study.sides]
        for study, sides in zip(cohort.studies, claimed, strict=True)
    ]
    return {
        "Agrees": cohort.bootstrap.share([[len(pair) == 1 for pair in each] for each in pairs]),
        "Swaps left and right": cohort.bootstrap.share(
            [[pair == {Side.LEFT, Side.RIGHT} for pair in each] for each in pairs]
        ),
    }


def _drafted_sides(cohort: Cohort, text: str) -> dict[Finding, Side]:
    sides: dict[Finding, Side] = {}
    for sentence in cohort.label(text).sentences:
        for finding, status in sentence.labels.items():
            if status is not Status.NEGATIVE and (side := side_stated([sentence.text], finding)):
                sides[finding] = side if sides.get(finding, side) is side else Side.BILATERAL
    return sides


def _labeller(cohort: Cohort) -> Table:
    reports = [
        f"FINDINGS: {s.findings}\nIMPRESSION: {s.impression}" if s.findings or s.impression else ""
        for s in cohort.studies
    ]
    truth = clinical.label_matrix(s.labels if r else {} for s, r in zip(cohort.studies, reports, strict=True))
    mentioned = clinical.label_matrix({f: f in cohort.label(r).labels for f in FINDINGS} for r in reports)
    rows = {
        "Labeller": clinical.micro(truth, cohort.stated(reports), cohort.bootstrap),
        "Every mention taken as present": clinical.micro(truth, mentioned, cohort.bootstrap),
    }
    return Table.of(
        "The labeller", rows, "Findings and Impression against the collection's labels, micro-13."
    )
