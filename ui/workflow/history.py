"""What came before a study: its priors, and the study to hang beside it."""

import dataclasses
import datetime
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from storage.tables import OutsideReport, Patient, Study, StudyStatus
from suremed.domain.case import MAX_PRIORS, Prior, Standing
from suremed.domain.errors import InputError
from suremed.domain.vocabulary import View
from suremed.reports.admission import outdated, unfit
from suremed.reports.header import described

SAME_DAY = "it is dated on the study's own day, so it may be the study's own report"


class OnFile(NamedTuple):
    """A report that could be one of a study's priors. One that was signed here has no `row`."""

    prior: Prior
    row: OutsideReport | None
    unused: str = ""
    """Why it is not."""


def is_earlier(one: datetime.datetime | None, other: datetime.datetime | None) -> bool:
    """Whether `one` is known to come first. On one day, that takes a time of day for both."""
    if one is None or other is None:
        return False
    if one.date() == other.date() and datetime.time.min in (one.time(), other.time()):
        return False
    return one < other


def studies_of(patient: Patient) -> list[Study]:
    """With those of everyone who is the same person, as for `reports_of`."""
    return [study for each in patient.joined for study in each.studies]


def reports_of(patient: Patient) -> list[OutsideReport]:
    return sorted((row for each in patient.joined for row in each.reports), key=lambda row: row.id)


def priors_of(study: Study) -> list[Prior]:
    return [each.prior for each in reports_before(study) if not each.unused]


def reports_before(study: Study) -> list[OnFile]:
    """The reports given with the study, and the patient's earlier ones. Its two priors come first."""
    rows = [row for row in reports_of(study.patient) if row.given_with == study.identity]
    given = [OnFile(prior_in(row), row, _too_late(row, study)) for row in rows]
    history = sorted([*_signed_here(study), *_from_outside(study)], key=lambda pair: pair[0], reverse=True)
    distinct: dict[object, OnFile] = {}
    for each in (*given, *(each for time, each in history if is_earlier(time, study.time))):
        distinct.setdefault((each.prior.date, each.prior.status, *each.prior.text.split()), each)
    dated = [each for each in distinct.values() if each.prior.date]
    undated = [(_position(each, given), each) for each in distinct.values() if not each.prior.date]
    used: list[OnFile] = []
    others = []
    for each in sorted(dated, key=lambda e: (e.prior.date, -_position(e, given)), reverse=True):
        cause = _objection(each, dated) if len(used) < MAX_PRIORS else each.row and each.row.aside
        others += [each._replace(unused=cause)] if cause else []
        used += [each] if not cause and len(used) < MAX_PRIORS else []
    for position, each in sorted(undated, key=lambda pair: pair[0]):
        if cause := _objection(each, []):
            others.append(each._replace(unused=cause))
        else:
            used.insert(int(position), each)
    spare = [each._replace(unused="only the two latest are used") for each in used[MAX_PRIORS:]]
    return [*used[:MAX_PRIORS], *spare, *others]


def prior_studies(study: Study) -> list[Study]:
    """The two latest of the chest."""
    earlier = [other for other in studies_of(study.patient) if is_earlier(other.time, study.time)]
    latest_first = sorted(earlier, key=lambda other: other.listed_at, reverse=True)
    return list(itertools.islice(filter(_shows_chest, latest_first), MAX_PRIORS))


def prior_in(row: OutsideReport) -> Prior:
    details: dict[str, Any] = {
        name: tuple(v) if isinstance(v, list) else v for name, v in (row.details or {}).items()
    }
    prior = Prior(row.text, row.time.date() if row.time else None, row.name, status=Standing(row.status))
    return dataclasses.replace(prior, **details)


def _shows_chest(study: Study) -> bool:
    """By its header or, where that is silent, by its repaired views."""
    if study.chest is not None:
        return study.chest
    views = [each.repaired for each in (study.draft.views if study.draft else study.images)]
    return not views or any(view != View.OTHER for view in views)


def _too_late(row: OutsideReport, study: Study) -> str:
    """A report that was given with a study follows the same rule as an imported one."""
    if not (row.time and study.time) or is_earlier(row.time, study.time):
        return ""
    if row.time.date() > study.time.date():
        return "it is dated after the study"
    return "" if row.vouched else SAME_DAY


def _position(each: OnFile, given: list[OnFile]) -> float:
    """Where a reader put it. Otherwise the reports given with the study come first, in the order given."""
    if each.row and each.row.position is not None:
        return each.row.position
    return given.index(each) if each in given else max(len(given), 1) - 0.5


def _objection(each: OnFile, dated: list[OnFile]) -> str | None:
    if each.row and each.row.aside:
        return each.row.aside
    if each.unused:
        return each.unused
    try:
        cause = unfit(described(each.prior))
    except InputError as error:
        return error.cause
    rivals = [other for other in dated if not (other.row and other.row.aside) and _same_exam(each, other)]
    if later := next(filter(None, (_corrected_by(each, other) for other in rivals)), None):
        return cause or later
    return cause or outdated(each.prior, (other.prior for other in rivals))


def superseded_by(row: OutsideReport, study: Study) -> Iterator[tuple[OutsideReport, str]]:
    """The other versions that this report keeps out of use, each with the reason."""
    one = OnFile(prior_in(row), row)
    for version in reports_of(study.patient):
        other = OnFile(prior_in(version), version)
        rival = version is not row and not (row.aside or version.aside) and _same_exam(one, other)
        if rival and (cause := _corrected_by(other, one) or outdated(other.prior, [one.prior])):
            yield version, cause


def _same_exam(one: OnFile, other: OnFile) -> bool:
    """As far as anything shows."""
    return len({each.row.study_uid for each in (one, other) if each.row} - {""}) < 2


def _corrected_by(one: OnFile, other: OnFile) -> str | None:
    """Of two reports on one study that stand equally, the last to arrive."""
    if not (one.row and other.row and one.row.study_uid and one.row.study_uid == other.row.study_uid):
        return None
    equal = (one.prior.status is Standing.PRELIMINARY) == (other.prior.status is Standing.PRELIMINARY)
    stands = other.prior.uid not in one.prior.replaces and not unfit(other.prior)
    return "a later version replaces it" if equal and stands and other.row.id > one.row.id else None


def _signed_here(study: Study) -> Iterator[tuple[datetime.datetime, OnFile]]:
    for other in studies_of(study.patient):
        if other.status == StudyStatus.SIGNED and other.chest is not False and other.time and other.review:
            sections = [("FINDINGS", other.review.findings), ("IMPRESSION", other.review.impression)]
            sections += [("ADDENDUM", addendum.text) for addendum in other.addenda]
            text = "\n\n".join(f"{heading}:\n{body.strip()}" for heading, body in sections if body.strip())
            prior = Prior(text, other.time.date(), f"Signed here by {other.review.reader}")
            yield other.time, OnFile(prior, None)


def _from_outside(study: Study) -> Iterator[tuple[datetime.datetime, OnFile]]:
    """Not the study's own, and none on a study that was signed here."""
    studies = {other.uid: other for other in studies_of(study.patient)}
    for row in reports_of(study.patient):
        subject = studies.get(row.study_uid)
        if subject and (subject is study or subject.status == StudyStatus.SIGNED):
            continue
        if time := (subject and subject.time) or row.time:
            yield time, OnFile(dataclasses.replace(prior_in(row), date=time.date()), row)
