"""False reassurance: how often a draft denies what is there, or what a prior leaves open."""

from collections.abc import Callable, Container

from suremed.domain.observation import Concept, Observation
from suremed.domain.result import Verdict
from suremed.domain.vocabulary import FINDINGS, FilterMode, Finding
from suremed.drafting.check import check_text
from suremed.drafting.grounds import find_grounds
from suremed.evaluation.cohort import Cohort
from suremed.evaluation.draft_tables import FIXED_REPORT
from suremed.evaluation.filter_tables import titled
from suremed.evaluation.records import Prediction
from suremed.evaluation.tables import FIXED, MODEL, Table
from suremed.language.reading import read
from suremed.language.sentences import split_sentences
from suremed.language.wording import write
from suremed.metrics.bootstrap import Statistic

_NEVER_SHOWN_GONE = (Finding.PNEUMOTHORAX, Finding.LUNG_LESION, Finding.FRACTURE)


def denial_table(cohort: Cohort) -> Table:
    def row(finding: Finding) -> dict[str, Statistic]:
        def denied(study: Prediction) -> bool:
            return denies(f"{study.draft} {study.drafted_impression}", finding)

        def present(study: Prediction) -> bool:
            return bool(study.draft and study.labels.get(finding))

        return {
            "Where present": cohort.share(denied, present),
            "On normal films": cohort.share(denied, lambda s: s.draft and s.labels and not s.abnormal),
            f"{FIXED}, where present": cohort.share(lambda _: denies(FIXED_REPORT, finding), present),
        }

    rows = {str(f): row(f) for f in FINDINGS if any(study.labels.get(f) for study in cohort.studies)}
    note = "By name or by a blanket statement, in the Findings or the Impression."
    return Table.of("Findings denied", rows, note)


def open_prior_table(cohort: Cohort) -> Table:
    def left_open(study: Prediction) -> set[Finding]:
        latest = {f for sentence in study.prior_sentences if sentence.prior == 0 for f in sentence.findings}
        return latest.intersection(_NEVER_SHOWN_GONE) if study.drafts else set()

    def share(text: Callable[[Prediction], str]) -> Statistic:
        return cohort.share(lambda study: any(denies(text(study), f) for f in left_open(study)), left_open)

    row = {MODEL: share(lambda study: study.drafts[FilterMode.DYNAMIC]), FIXED: share(lambda _: FIXED_REPORT)}
    note = (
        "Of studies whose latest prior states a pneumothorax, a nodule or a fracture, under mode `dynamic`."
    )
    return Table.of(titled("What the latest prior leaves open", cohort), {"Denied": row}, note)


def check_table(cohort: Cohort) -> Table:
    """Each finding is put to the check as another model might state it, in every study that has a label."""
    judged = []
    for study in cohort.studies:
        grounds = find_grounds([*study.estimates.values(), *study.other_estimates.values()], (), 1, {})
        texts = {f: write(Observation(concept=Concept(f))) for f in study.labels if study.estimates}
        judged.append({f: check_text(text, grounds)[0].verdict for f, text in texts.items()})

    def row(present: bool, findings: Container[Finding]) -> dict[str, Statistic]:
        said = [
            [verdict for f, verdict in verdicts.items() if f in findings and study.labels[f] is present]
            for study, verdicts in zip(cohort.studies, judged, strict=True)
        ]
        return {v.capitalize(): cohort.bootstrap.share([[x is v for x in s] for s in said]) for v in Verdict}

    rows = {
        f"{kind}, {scope} findings": row(present, findings)
        for scope, findings in (("assessed", cohort.assessed), ("all", FINDINGS))
        for kind, present in (("Planted", False), ("True", True))
    }
    return Table.of("The check's verdicts", rows, "A planted finding is one that the study does not have.")


def denies(text: str, finding: Finding) -> bool:
    """By name or by a blanket statement. "No other nodule" denies none."""
    mentions = (mention for sentence in split_sentences(text) for mention in read(sentence.text))
    return any(Concept(finding) in mention.denies and not mention.limited for mention in mentions)
