"""The one place that decides whether a report may be a study's prior."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from suremed.domain.case import Case, Header, Prior, Standing
from suremed.domain.errors import InputError
from suremed.domain.identity import name_words, same_name
from suremed.imaging.body_parts import CHEST, ELSEWHERE, NEAR_CHEST, names_chest
from suremed.imaging.collect import require_one_patient
from suremed.language.reading import concepts_in
from suremed.reports.english import is_foreign
from suremed.reports.header import described, header_of
from suremed.reports.labeller import label_report

_MODALITY = re.compile(r"(?i)\b(?:xr|x-? ?rays?|radiograph\w*|views?|films?|ct|mri?|us|ultrasound|ap|pa)\b")
_NOT_RADIOGRAPHY = re.compile(
    r"(?i)\b(?:cta?|ctpa|hrct|mri?|pet|ultrasound|computed tomography|magnetic resonance)\b"
)
_NORMAL = re.compile(r"(?i)\b(?:normal|unremarkable|negative|clear|acute|unchanged|stable|change)\b")


def check_case(case: Case) -> tuple[list[Prior], list[str]]:
    """Raise `InputError` unless all is one patient's. Returns the admitted priors, and warnings on them."""
    require_one_patient((image.name, image.header) for image in case.images)
    return admit(case.priors, (image.header for image in case.images))


def admit(priors: Sequence[Prior], study: Iterable[Header]) -> tuple[list[Prior], list[str]]:
    """The priors to use, and warnings. A report that may not be this study's prior is an `InputError`."""
    headers, priors = set(study), list(map(described, priors))
    used, warnings = [], []
    for prior in priors:
        name = prior.name or "a prior report"
        for header in headers:
            if differing := stranger(prior, header) or doubt(prior, header):
                cause = f"it and the study belong to two different patients (their {differing} differ)"
                raise InputError(name, cause)
        if refusal := unfit(prior) or later(prior, headers):
            raise InputError(name, refusal)
        if replaced := outdated(prior, priors):
            warnings.append(f"{name} is left out: {replaced}")
        else:
            used.append(prior)
            warnings += [f"{name}: {caution}" for caution in cautions(prior)]
    return used, warnings


def stranger(prior: Prior, patient: Header) -> str | None:
    """What proves that the report is another patient's."""
    return "patient ids" if prior.ids and patient.patient_id and patient.patient_id not in prior.ids else None


def doubt(prior: Prior, patient: Header) -> str | None:
    """What suggests it, though a name may have changed or a date been mistyped."""
    if prior.birth_dates and patient.birth_date and patient.birth_date not in prior.birth_dates:
        return "birth dates"
    names = [name for name in (prior.patient_name, *prior.other_names) if name_words(name)]
    return "names" if names and not any(same_name(name, patient.patient_name) for name in names) else None


def later(prior: Prior, study: Iterable[Header]) -> str | None:
    taken = max((header.study_time.date() for header in study if header.study_time), default=None)
    if taken and prior.date and prior.date > taken:
        return f"it is dated {prior.date}, after the study of {taken}, so it is no prior"
    return None


def unfit(prior: Prior) -> str | None:
    """Why the report can be no study's prior."""
    if prior.status is Standing.WITHDRAWN:
        return "the report was withdrawn, cancelled or replaced"
    return _unreadable(prior.text, prior.exam)


def outdated(prior: Prior, others: Iterable[Prior]) -> str | None:
    """Why another report on the same examination stands in its place. Final beats preliminary."""
    for other in (other for other in others if other is not prior):
        settled = other.status is not Standing.PRELIMINARY
        if prior.uid in other.replaces and (settled or prior.status is Standing.PRELIMINARY):
            return "a later version replaces it"
        same_day = prior.date and prior.date == other.date and not unfit(other)
        if same_day and settled and prior.status is Standing.PRELIMINARY:
            return "it is preliminary, and the final report is here"
    return None


def cautions(prior: Prior) -> list[str]:
    """What the reader must know of a prior that is used."""
    found = [f"{part} could not be read" for part in prior.unread]
    if prior.status is Standing.PRELIMINARY:
        found.append("the report is preliminary or unverified, so the final one may differ")
    if _NOT_RADIOGRAPHY.search(prior.exam):
        found.append("it is no radiograph's report, so it may name what a radiograph cannot show")
    sentences = label_report(prior.text).sentences
    if not any(s.labels or CHEST.search(s.text) or _NORMAL.search(s.text) for s in sentences):
        found.append("nothing about the chest was found in it; check that it is the whole report")
    return found


@lru_cache(maxsize=1024)
def _unreadable(text: str, exam: str) -> str | None:
    body = " ".join(sentence.text for sentence in label_report(text).sentences)
    if is_foreign(body or text):
        return "the report is not in English, and only English can be read"
    lines = (line.strip() for line in header_of(text).splitlines()[:12] if ":" not in line and len(line) < 60)
    titles = [
        line
        for line in lines
        if not line.endswith(".")
        and (_MODALITY.search(line) or (line.isupper() and not CHEST.search(body) and not concepts_in(line)))
    ]
    examined = " ".join([exam, *titles])
    if names_chest(examined):
        return None
    part = ELSEWHERE.search(examined) or NEAR_CHEST.search(examined)
    part = part or (None if CHEST.search(body) else ELSEWHERE.search(body))
    return f"it is not a report on the chest (it names the {part[0].lower()})" if part else None
