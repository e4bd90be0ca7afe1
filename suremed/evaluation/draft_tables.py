"""How good the drafts are, with no priors and no indication."""

from collections import defaultdict
from collections.abc import Sequence

from suremed.datasets.simulation import side_stated
from suremed.domain.observation import Concept
from suremed.domain.vocabulary import Finding, Side, Status
from suremed.evaluation.cohort import Cohort
from suremed.evaluation.records import Prediction
from suremed.evaluation.tables import FIXED, MODEL, RETRIEVAL, SHUFFLED, Table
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
    systems = draft_systems(cohort)
    references = [study.findings for study in cohort.studies]
    authors = {MODEL: cohort.bootstrap.share([study.by_decoder for study in cohort.studies])}
    return {
        "clinical": Table.by_column(
            "Clinical accuracy",
            {name: _clinical(cohort, texts) for name, texts in systems.items()},
            "The labelled text against the collection's labels; uncertain counts as present. n is positives.",
        ),
        "findings": _findings(cohort, systems),
        "text": Table.by_column(
            "Text",
            {name: scorer.score(texts, references, cohort.bootstrap) for name, texts in systems.items()},
            "Against the report's Findings. These show fluency only.",
        ),
        "faults": Table.by_column(
            "Faults in the drafts",
            {name: _faults(cohort, texts) for name, texts in systems.items()},
            "Shares of studies. A wholly normal draft states no abnormality of any kind.",
        ),
        "certainty": Table.by_column(
            "How sure, and where",
            {name: _certainty(cohort, texts) for name, texts in systems.items()},
            "Of the 13 findings. The last row counts those that can have a side.",
        ),
        "authors": Table.of(
            "Who worded the drafts",
            {"Finding sentences by the decoder": authors},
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


def draft_systems(cohort: Cohort) -> _Systems:
    """Each study's text by the model, and by all that it is compared with."""
    titles = dict.fromkeys(title for study in cohort.studies for title in study.beside)
    beside = {title: [study.beside.get(title, "") for study in cohort.studies] for title in titles}
    systems = {MODEL: cohort.drafts, **beside, FIXED: [FIXED_REPORT] * len(cohort.drafts)}
    if cohort.neighbours:
        systems[RETRIEVAL] = [nearest[0].findings if nearest else "" for nearest in cohort.neighbours]
    return systems | {SHUFFLED: [cohort.drafts[donor] for donor in cohort.donors]}


def _clinical(cohort: Cohort, texts: Sequence[str]) -> dict[str, Statistic]:
    labels = cohort.draft_truth, cohort.stated(texts)
    truth_14, stated_14 = map(clinical.with_no_finding, labels)
    averages = {
        "Micro-13": clinical.micro(*labels, cohort.bootstrap),
        "Micro-14": clinical.micro(truth_14, stated_14, cohort.bootstrap),
        "Macro": clinical.macro(*labels, cohort.bootstrap),
    }
    return {f"{kind} {key}": score for kind, scores in averages.items() for key, score in scores.items()}


def _findings(cohort: Cohort, systems: _Systems) -> Table:
    rows: dict[str, dict[str, Statistic]] = defaultdict(dict)
    for name, texts in systems.items():
        by_finding = clinical.per_finding(cohort.draft_truth, cohort.stated(texts), cohort.bootstrap)
        for finding, scores in by_finding.items():
            rows[finding] |= scores if name == MODEL else {f"F1, {name.lower()}": scores["F1"]}
    return Table.of("Clinical accuracy by finding", rows, "n is positives.")


def _faults(cohort: Cohort, texts: Sequence[str]) -> dict[str, Statistic]:
    found = [_faults_of(cohort, s, text) for s, text in zip(cohort.studies, texts, strict=True)]
    names = dict.fromkeys(name for each in sorted(found, key=len, reverse=True) for name in each)
    return {name: cohort.bootstrap.share([[f[name]] if name in f else [] for f in found]) for name in names}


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


def _certainty(cohort: Cohort, texts: Sequence[str]) -> dict[str, Statistic]:
    stated, hedged, silent, sided = [], [], [], []
    for study, text in zip(cohort.studies, texts, strict=True):
        truth, report = study.labels if study.findings else {}, cohort.label(text)
        stated.append([truth[f] for f in truth if report.labels.get(f) is Status.POSITIVE])
        hedged.append([truth[f] for f in truth if report.labels.get(f) is Status.UNCERTAIN])
        silent.append([not report.present] if any(truth.values()) else [])
        sides = _drafted_sides(cohort, text)
        sided.append([f in sides for f in report.present if truth.get(f) and "side" in Concept(f).fields])
    return {
        "Stated findings that are right": cohort.bootstrap.share(stated),
        "Hedged findings that are right": cohort.bootstrap.share(hedged),
        "Studies with a finding whose draft has none": cohort.bootstrap.share(silent),
        "Rightly drafted findings that get a side": cohort.bootstrap.share(sided),
    }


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
    agrees = [[len(pair) == 1 for pair in each] for each in pairs]
    swaps = [[pair == {Side.LEFT, Side.RIGHT} for pair in each] for each in pairs]
    return {"Agrees": cohort.bootstrap.share(agrees), "Swaps left and right": cohort.bootstrap.share(swaps)}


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
    mentioned = clinical.stated_matrix(cohort.label(report).labels for report in reports)
    rows = {
        "Labeller": clinical.micro(truth, cohort.stated(reports), cohort.bootstrap),
        "Every mention taken as present": clinical.micro(truth, mentioned, cohort.bootstrap),
    }
    note = "Findings and Impression against the collection's labels, micro-13."
    return Table.of("The labeller", rows, note)
