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
    def share(
        finding: Finding, text: Callable[[Prediction], str], judged: Callable[[Prediction], bool]
    ) -> Statistic:
        return cohort.bootstrap.share(
            [[denies(text(s), finding)] if s.draft and judged(s) else [] for s in cohort.studies]
        )

    def row(finding: Finding) -> dict[str, Statistic]:
        def present(study: Prediction) -> bool:
            return study.labels.get(finding, False)

        return {
            "Where present": share(finding, _whole, present),
            "On normal films": share(
                finding, _whole, lambda study: bool(study.labels) and not study.abnormal
            ),
            f"{FIXED}, where present": share(finding, lambda _: FIXED_REPORT, present),
        }

    rows = {str(f): row(f) for f in FINDINGS if any(study.labels.get(f) for study in cohort.studies)}
    return Table.of(
        "Findings denied", rows, "By name or by a blanket statement, in the Findings or the Impression."
    )


def open_prior_table(cohort: Cohort) -> Table:
    def share(text: Callable[[Prediction], str]) -> Statistic:
        outcomes = []
        for study in cohort.studies:
            latest = {
                f for s in study.prior_sentences if s.prior == 0 for f in s.findings if f in _NEVER_SHOWN_GONE
            }
            outcomes.append([any(denies(text(study), f) for f in latest)] if latest and study.drafts else [])
        return cohort.bootstrap.share(outcomes)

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
        return {
            v.capitalize(): cohort.bootstrap.share([[x is v for x in each] for each in said]) for v in Verdict
        }

    rows = {
        f"{kind}, {scope} findings": row(present, findings)
        for scope, findings in (("assessed", cohort.assessed), ("all", FINDINGS))
        for kind, present in (("Planted", False), ("True", True))
    }
    return Table.of("The check's verdicts", rows, "A planted finding is one that the study does not have.")


def _whole(study: Prediction) -> str:
    return f"{study.draft} {study.drafted_impression}"


def denies(text: str, finding: Finding) -> bool:
    """By name or by a blanket statement. "No other nodule" denies none."""
    mentions = (mention for sentence in split_sentences(text) for mention in read(sentence.text))
    return any(Concept(finding) in mention.denies and not mention.limited for mention in mentions)
