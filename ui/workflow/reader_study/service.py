"""Setting up a reader study, following it, and its results."""

import dataclasses
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from sqlalchemy import delete, func, select
from sqlalchemy.orm import selectinload

from storage import patients, tables, worklist
from storage.blinding import reader_key
from suremed.case import Choices
from suremed.errors import InputError
from suremed.metrics.arms import Arm, allocate
from suremed.vocabulary import FINDINGS, Finding
from ui.workflow.access import Access, Reader, Scope
from ui.workflow.errors import NotFound
from ui.workflow.inputs import Inputs
from ui.workflow.reader_study.reads import findings_in, place_in_queue
from ui.workflow.text import checked, required
from ui.workflow.values import Queue

if TYPE_CHECKING:
    from suremed.metrics.reader_study import Read, Results

Standard = Literal["reference", "majority"]
MOST_READS, _MOST_OF_A_VISITOR = 10_000, 100
_MOST_NUMBER = 2**31 - 1


@dataclass(frozen=True)
class Design:
    name: str
    studies: Sequence[int]
    readers: Sequence[str]
    arms: Sequence[Arm]
    seed: int


@dataclass(frozen=True)
class Overview:
    id: int
    name: str
    organiser: str
    seed: int
    arms: list[Arm]
    progress: dict[str, tuple[int, int]]
    """By reader: how many reads are signed, and of how many."""
    queue: Queue | None
    """The caller's own, if they are one of the readers."""
    organises: bool

    @property
    def finished(self) -> bool:
        return all(signed == total for signed, total in self.progress.values())

    @property
    def has_results(self) -> bool:
        """Until the end only the organiser sees them, since they could sway a reader."""
        return self.organises or self.finished


@dataclass(frozen=True)
class Analysis:
    overview: Overview
    standard: Standard
    cases: int
    judged: int
    """The cases for which the standard says what is true."""
    bundles: list[str]
    results: "Results"


class ReaderStudies:
    def __init__(self, access: Access) -> None:
        self._access = access

    def pick(self, reader: Reader, search: str, count: int | None, seed: int) -> list[int]:
        """The studies that a worklist search finds, or `count` of them drawn at random."""
        query = select(tables.Study.id).where(
            *worklist.matching(reader.owner, checked(search, "search", 200), None)
        )
        with self._access.read(reader) as scope:
            found = list(scope.session.scalars(query.order_by(tables.Study.id)))
        if count and not 0 < count <= len(found):
            raise InputError("studies", f"{count:,} are wanted, and the search finds {len(found):,}")
        return random.Random(seed).sample(found, count) if count else found

    def create(self, organiser: Reader, design: Design) -> int:
        design = _checked(design, MOST_READS if organiser.owner == tables.SITE else _MOST_OF_A_VISITOR)
        self._access.spend(organiser, "uploads")
        with self._access.write(organiser) as scope:
            _require_accounts(scope, design.readers)
            row = tables.ReaderStudy(
                owner=organiser.owner,
                name=design.name,
                organiser=organiser.name,
                seed=design.seed,
                arms=list(design.arms),
            )
            scope.session.add(row)
            scope.session.flush()
            originals = {study_id: scope.clinical(study_id) for study_id in design.studies}
            priors = {study_id: Inputs.of(study).stored_priors() for study_id, study in originals.items()}
            for reader, queue in allocate(design.studies, design.readers, design.arms, design.seed).items():
                for position, (study_id, arm) in enumerate(queue):
                    assignment = tables.Assignment(
                        reader_study_id=row.id,
                        reader=reader,
                        reader_key=reader_key(reader),
                        position=position,
                        arm=arm,
                        priors=priors[study_id],
                    )
                    _assign(scope, originals[study_id], assignment)
            scope.audit("create reader study", detail=str(row.id))
            return row.id

    def all(self, reader: Reader) -> list[Overview]:
        """Newest first."""
        query = (
            select(tables.ReaderStudy).filter_by(owner=reader.owner).order_by(tables.ReaderStudy.id.desc())
        )
        with self._access.read(reader) as scope:
            return [_overview(scope, row) for row in scope.session.scalars(query).all()]

    def delete(self, reader: Reader, number: int) -> None:
        """With all of its reads. The studies and their clinical reports stay."""
        with self._access.write(reader) as scope:
            row = _reader_study(scope, number)
            if row.organiser != reader.name:
                raise InputError(row.name, f"only its organiser, {row.organiser}, can delete it")
            copies = select(tables.Assignment.study_id).filter_by(reader_study_id=row.id)
            scope.session.execute(delete(tables.Study).where(tables.Study.id.in_(copies)))
            scope.session.execute(delete(tables.ReaderStudy).filter_by(id=row.id))
            scope.audit("delete reader study", detail=str(number))

    def analyse(
        self, reader: Reader, number: int, standard: Standard | None = None, *, as_administrator: bool = False
    ) -> Analysis:
        """Without a `standard`, it is the reference if every study has one."""
        from suremed.metrics.reader_study import analyse, majority  # statsmodels is slow to import

        with self._access.read(reader) as scope:
            overview = _overview(scope, _reader_study(scope, number))
            if not (overview.has_results or as_administrator):
                raise InputError(overview.name, "only its organiser sees results until every read is signed")
            rows = _assignments(scope, number)
            reads = [_read(row) for row in rows if row.signed is not None]
            originals = {row.original_id: row.original for row in rows}
            references = {case: labels for case, study in originals.items() if (labels := _reference(study))}
            drafts = select(tables.Draft.bundle).join(
                tables.Assignment, tables.Assignment.study_id == tables.Draft.study_id
            )
            bundles = sorted(scope.session.scalars(drafts.filter_by(reader_study_id=number).distinct()))
        standard = standard or ("reference" if len(references) == len(originals) else "majority")
        truth = references if standard == "reference" else majority(reads)
        return Analysis(
            overview, standard, len(originals), len(truth), bundles, analyse(reads, overview.arms, truth)
        )


def _checked(design: Design, most_reads: int) -> Design:
    readers = list(
        dict.fromkeys(
            checked(" ".join(name.split()), "reader", 200) for name in design.readers if name.strip()
        )
    )
    arms, studies = [arm for arm in Arm if arm in design.arms], sorted(set(design.studies))
    if not readers:
        raise InputError("readers", "name at least one")
    if len(arms) < 2:
        raise InputError("arms", "choose at least two, or there is nothing to compare")
    if len(studies) < len(arms):
        raise InputError("studies", f"{len(studies)} were chosen, which is fewer than one for each arm")
    if len(studies) * len(readers) > most_reads:
        raise InputError("reader study", f"it would have more than {most_reads:,} reads")
    if not 0 <= design.seed <= _MOST_NUMBER:
        raise InputError("seed", f"give a whole number from 0 to {_MOST_NUMBER}")
    name = required(design.name, "name of the reader study", 100)
    return dataclasses.replace(design, name=name, readers=readers, arms=arms, studies=studies)


def _require_accounts(scope: Scope, readers: Iterable[str]) -> None:
    """Where readers log in, a misspelt name would be a queue that nobody can open."""
    known = set(scope.session.scalars(select(tables.Account.name)))
    if known and scope.reader.owner == tables.SITE and (unknown := [r for r in readers if r not in known]):
        raise InputError(unknown[0], "has no account here")


def _assign(scope: Scope, original: tables.Study, assignment: tables.Assignment) -> None:
    identity = f"{original.identity}/read {assignment.reader_study_id}/{assignment.reader}"
    copy = patients.copy_to_assign(original, identity)
    copy.review = tables.Review(choices=Choices(mode=Arm(assignment.arm).mode).model_dump(mode="json"))
    scope.session.add(copy)
    scope.session.flush()
    assignment.study_id, assignment.original_id = copy.id, original.id
    scope.session.add(assignment)


def _reader_study(scope: Scope, number: int) -> tables.ReaderStudy:
    row = scope.session.get(tables.ReaderStudy, number) if 0 < number <= _MOST_NUMBER else None
    if row is None or row.owner != scope.reader.owner:
        raise NotFound("There is no such reader study.")
    return row


def _overview(scope: Scope, row: tables.ReaderStudy) -> Overview:
    each, name = tables.Assignment, scope.reader.name
    counts = select(each.reader, func.count(each.signed), func.count()).filter_by(reader_study_id=row.id)
    progress = {
        reader: (signed, total)
        for reader, signed, total in scope.session.execute(counts.group_by(each.reader).order_by(each.reader))
    }
    queue = place_in_queue(scope, row) if name in progress else None
    arms = [Arm(arm) for arm in row.arms]
    return Overview(row.id, row.name, row.organiser, row.seed, arms, progress, queue, row.organiser == name)


def _assignments(scope: Scope, number: int) -> Sequence[tables.Assignment]:
    each = tables.Assignment
    reviews = (selectinload(study).selectinload(tables.Study.review) for study in (each.study, each.original))
    return scope.session.scalars(select(each).filter_by(reader_study_id=number).options(*reviews)).all()


def _read(row: tables.Assignment) -> "Read":
    from suremed.metrics.reader_study import Read

    review = row.study.review
    assert review
    signed = frozenset(map(Finding, row.signed or ()))
    drafted = None if row.drafted is None else frozenset(map(Finding, row.drafted))
    effort = review.active_seconds, review.actions, row.edits or 0
    return Read(row.reader, row.original_id, Arm(row.arm), *effort, signed, drafted)


def _reference(study: tables.Study) -> dict[Finding, bool] | None:
    """The data set's labels, or else those of the study's signed clinical report."""
    if study.reference:
        return {Finding(name): present for name, present in study.reference["labels"].items()}
    if not (study.review and study.review.signed_at):
        return None
    signed = findings_in(study.review.findings, study.review.impression)
    return {finding: finding in signed for finding in FINDINGS}
