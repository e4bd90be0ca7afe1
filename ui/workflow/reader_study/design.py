"""Setting up a reader study: choosing its studies, freezing their drafts and dealing the reads."""

import dataclasses
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import func, select

from storage import patients, tables
from storage.blinding import reader_key
from suremed.domain.errors import InputError
from suremed.domain.result import Result
from suremed.metrics.arms import Arm, allocate
from suremed.reports.labeller import label_report
from ui.workflow.access import Scope
from ui.workflow.inputs import Inputs
from ui.workflow.text import checked, required
from ui.workflow.worklist import found_by

MOST_NUMBER = 2**31 - 1
_MOST_READS, _MOST_OF_A_VISITOR = 10_000, 100


@dataclass(frozen=True)
class Design:
    name: str
    studies: Sequence[int]
    readers: Sequence[str]
    arms: Sequence[str]
    seed: int
    kind: Literal["reading", "preference"] = "reading"


@dataclass(frozen=True)
class Frozen:
    """One study as all of its readers will get it."""

    inputs: Inputs
    reference: tuple[str, str] | None
    drafts: Mapping[Arm, Result]

    def report(self, arm: Arm) -> tuple[str, str]:
        """The arm's Findings and Impression; empty if it has none."""
        if arm == Arm.REFERENCE:
            return self.reference or ("", "")
        return self.drafts[arm].draft or "", self.drafts[arm].impression or ""


def pick(scope: Scope, among: str | Sequence[int], count: int | None, seed: int) -> list[int]:
    """These ids, or each patient's latest study that a search finds; or `count` drawn from them."""
    if isinstance(among, str):
        study, patient = tables.Study, tables.Patient
        query = select(func.coalesce(patient.person, patient.id), study.id).join(study.patient)
        found = found_by(scope.reader, among)
        rows = scope.session.execute(query.where(*found).order_by(study.listed_at, study.id))
        among = list(dict(rows.all()).values())
    studies = sorted(set(among))
    if count and count > len(studies):
        raise InputError("studies", f"{count:,} are wanted, and there are {len(studies):,} to draw from")
    return random.Random(seed).sample(studies, count) if count else studies


def validated(scope: Scope, design: Design, default_drafter: str) -> Design:
    """The design with each reader, arm and study once, and each arm's drafter named."""
    readers = _readers(scope, design.readers)
    arms = list(dict.fromkeys(Arm(arm).naming(default_drafter) for arm in design.arms))
    studies = sorted(set(design.studies))
    if design.kind == "preference" and (len(arms) != 2 or Arm.NO_DRAFT in arms):
        raise InputError("arms", "a preference study compares two: two drafters, or one and the reference")
    if design.kind == "reading" and Arm.REFERENCE in arms:
        raise InputError("arms", "the reference can be an arm only in a preference study")
    if len(arms) < 2:
        raise InputError("arms", "choose at least two, or there is nothing to compare")
    if len(studies) < len(arms):
        raise InputError("studies", f"{len(studies)} were chosen, which is fewer than one for each arm")
    most = _MOST_READS if scope.reader.owner == tables.SITE else _MOST_OF_A_VISITOR
    if len(studies) * len(readers) > most:
        raise InputError("reader study", f"it would have more than {most:,} reads")
    if not 0 <= design.seed <= MOST_NUMBER:
        raise InputError("seed", f"give a whole number from 0 to {MOST_NUMBER}")
    name = required(design.name, "name of the reader study", 100)
    people = (original(scope, study).patient for study in studies)
    if len({patient.person or patient.id for patient in people}) < len(studies):
        raise InputError(
            "studies", "choose one for each patient, since one's report could be another's prior"
        )
    return dataclasses.replace(design, name=name, readers=readers, arms=arms, studies=studies)


def original(scope: Scope, study_id: int) -> tables.Study:
    """An organiser may use a study that they are blind to, since they are shown nothing of it."""
    study = scope.study(study_id, images_only=True)
    if study.assignment:
        raise InputError(f"study {study_id}", "is a read in another reader study")
    return study


def reference_text(study: tables.Study) -> tuple[str, str] | None:
    """The data set's Findings and Impression, or else those of the signed clinical report."""
    if study.reference:
        return study.reference["findings"] or "", study.reference["impression"] or ""
    review = study.review
    return (review.findings, review.impression) if review and review.signed_at else None


def deal(scope: Scope, design: Design, frozen: Mapping[int, Frozen]) -> int:
    """Store the reader study, with a copy of each study for each reader. Returns its number."""
    owner, organiser, arms = scope.reader.owner, scope.reader.name, [Arm(arm) for arm in design.arms]
    row = tables.ReaderStudy(
        owner=owner, name=design.name, organiser=organiser, seed=design.seed, arms=arms, kind=design.kind
    )
    scope.session.add(row)
    scope.session.flush()
    originals = {study_id: original(scope, study_id) for study_id in frozen}
    for reader, queue in allocate(list(frozen), design.readers, arms, design.seed).items():
        for position, (study_id, arm) in enumerate(queue):
            case, source = frozen[study_id], originals[study_id]
            read = tables.Assignment(reader_study_id=row.id, original_id=study_id, position=position, arm=arm)
            read.reader, read.reader_key = reader, reader_key(reader)
            read.priors = case.inputs.stored_priors()
            # Without a draft of its own, a read keeps one unseen, for its views and as a control.
            result = case.drafts.get(arm) or next(iter(case.drafts.values()))
            read.drafted = sorted(label_report(result.draft).present) if result.draft else None
            if design.kind == "preference":
                read.reports = _alike([case.report(each) for each in sorted(arms, key=lambda a: a != arm)])
            copy = patients.copy_to_assign(source, f"{source.identity}/read {row.id}/{reader}")
            copy.draft, copy.status = case.inputs.record(result), tables.StudyStatus.DRAFTED
            copy.drafts, copy.prepared_with = [copy.draft], result.bundle
            scope.session.add(copy)
            scope.session.flush()
            read.study_id = copy.id
            scope.session.add(read)
    scope.audit("create reader study", detail=str(row.id))
    return row.id


def _alike(reports: list[tuple[str, str]]) -> list[list[str]]:
    """Neither its layout nor the lack of an Impression may show whose a report is."""
    sections = 2 if all(impression.strip() for _, impression in reports) else 1
    return [[" ".join(text.split()) for text in report[:sections]] for report in reports]


def _readers(scope: Scope, names: Sequence[str]) -> list[str]:
    """Where readers log in, a misspelt name would be a queue that nobody can open."""
    typed = {
        reader_key(name): checked(" ".join(name.split()), "reader", 200) for name in names if name.strip()
    }
    if not typed:
        raise InputError("readers", "name at least one")
    accounts = scope.session.scalars(select(tables.Account.name)).all()
    for key, name in typed.items() if accounts and scope.reader.owner == tables.SITE else ():
        matching = [account for account in accounts if reader_key(account) == key]
        if len(matching) != 1:
            raise InputError(name, "could mean several accounts" if matching else "has no account here")
        typed[key] = matching[0]
    return list(typed.values())
