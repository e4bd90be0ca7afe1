"""The use cases of reader studies: creating one, following it, and its results."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import delete, func, select
from sqlalchemy.orm import selectinload

from storage import tables
from storage.blinding import reader_key
from storage.columns import now
from storage.images import ImageStore
from suremed.domain.case import Choices
from suremed.domain.errors import InputError
from suremed.domain.result import Result
from suremed.domain.vocabulary import FINDINGS, Finding
from suremed.language.sentences import MASK
from suremed.metrics.arms import Arm
from suremed.metrics.reader_study import Choice, Preference, Read, Results, analyse, majority, preference
from ui.workflow.access import Access, Reader, Scope
from ui.workflow.drafting import Drafting
from ui.workflow.errors import NotFound
from ui.workflow.inputs import Inputs
from ui.workflow.reader_study import design as designing
from ui.workflow.reader_study.design import Design, Frozen
from ui.workflow.reader_study.reads import findings_in, place_in_queue
from ui.workflow.shared_pipeline import SharedPipeline
from ui.workflow.values import Queue

Standard = Literal["reference", "majority"]


@dataclass(frozen=True)
class Overview:
    id: int
    name: str
    organiser: str
    kind: str
    seed: int
    arms: list[Arm]
    progress: dict[str, tuple[int, int]]
    """By reader: how many reads are done, and of how many."""
    queue: Queue | None
    """The caller's own, if they are one of the readers."""
    organises: bool

    @property
    def finished(self) -> bool:
        return all(signed == total for signed, total in self.progress.values())

    @property
    def still_reading(self) -> bool:
        return bool(self.queue and self.queue.next)

    @property
    def has_results(self) -> bool:
        """Results could sway a reader, so until the end only an organiser with no reads left sees them."""
        return self.finished or (self.organises and not self.still_reading)


@dataclass(frozen=True)
class Analysis:
    overview: Overview
    standard: Standard
    cases: int
    judged: int
    """The cases for which the standard says what is true."""
    bundles: list[str]
    results: Results | Preference


class ReaderStudies:
    def __init__(self, access: Access, images: ImageStore, model: SharedPipeline, drafting: Drafting) -> None:
        self._access = access
        self._images = images
        self._model = model
        self._drafting = drafting

    def pick(self, reader: Reader, among: str | Sequence[int], count: int | None, seed: int) -> list[int]:
        """See `design.pick`."""
        with self._access.read(reader) as scope:
            return designing.pick(scope, among, count, seed)

    def create(
        self, organiser: Reader, design: Design, warn: Callable[[str], object] = lambda _: None
    ) -> int:
        """Write every draft now, so that nothing can alter one later. `warn` hears of unfit studies."""
        default_drafter = self._model.get().drafters[0]
        with self._access.read(organiser) as scope:
            design = designing.validated(scope, design, default_drafter)
        self._access.spend(organiser, "uploads")
        frozen: dict[int, Frozen] = {}
        arms, thresholds = [Arm(arm) for arm in design.arms], Choices()
        for study_id in design.studies:
            case = self._freeze(organiser, study_id, arms, thresholds)
            first = next(iter(case.drafts.values()))
            thresholds = Choices(tau=first.tau, tau_high=first.tau_high)
            if lacking := [arm for arm in arms if arm != Arm.NO_DRAFT and not case.report(arm)[0].strip()]:
                failure = next((draft.failure for draft in case.drafts.values() if draft.failure), "")
                warn(f"Study {study_id} is left out: no Findings for {lacking[0].label}. {failure}".strip())
            else:
                frozen[study_id] = case
        if len(frozen) < len(arms):
            raise InputError("studies", f"only {len(frozen)} of them have a report for every arm.")
        masked = (f"#{n}" for n, case in frozen.items() if MASK.search(str([*map(case.report, arms)])))
        if design.kind == "preference" and (ids := " ".join(masked)):
            warn(f"In {ids}, a mask such as XXXX can show readers whose report is whose.")
        with self._access.write(organiser) as scope:
            return designing.deal(scope, design, frozen)

    def _freeze(self, organiser: Reader, study_id: int, arms: Sequence[Arm], thresholds: Choices) -> Frozen:
        with self._access.read(organiser) as scope:
            study = designing.original(scope, study_id)
            inputs = dataclasses.replace(Inputs.of(study), choices=Choices())
            reference = designing.reference_text(study)
        case, drafts = inputs.case(self._images), dict[Arm, Result]()
        for arm in filter(lambda arm: arm.drafter, arms):
            choices = thresholds.model_copy(update={"mode": arm.mode, "drafter": arm.drafter})
            drafts[arm] = self._drafting.draft_case(organiser, case, choices)
        return Frozen(inputs, reference, drafts)

    def all(self, reader: Reader) -> list[Overview]:
        """Newest first."""
        query = (
            select(tables.ReaderStudy).filter_by(owner=reader.owner).order_by(tables.ReaderStudy.id.desc())
        )
        with self._access.read(reader) as scope:
            return [_overview(scope, row) for row in scope.session.scalars(query).all()]

    def pair(self, reader: Reader, study_id: int) -> tuple[list[list[str]], str | None]:
        """A preference study's two reports, without their arms, and the place that the reader has chosen."""
        with self._access.read(reader) as scope:
            read = scope.study(study_id).assignment
            if not (read and read.reports):
                return [], None
            return read.reports, {None: None, "": "equal", read.arm: "first"}.get(read.preferred, "second")

    def prefer(self, reader: Reader, study_id: int, place: Literal["first", "second", "equal"]) -> None:
        """Record which of a preference study's two reports is better. It can be changed until the last."""
        with self._access.write(reader) as scope:
            study = scope.study(study_id)
            read = study.assignment
            if not (read and read.reports):
                raise InputError("preference", "this is no read of a preference study")
            if not place_in_queue(scope, read.reader_study).next:
                raise InputError("preference", "you have finished this study, so your choices stand")
            (other,) = set(read.reader_study.arms) - {read.arm}
            read.preferred, read.signed = {"first": read.arm, "second": other, "equal": ""}[place], []
            study.status = tables.StudyStatus.SIGNED
            if study.review:
                study.review.reader, study.review.signed_at = reader.name, now()

    def leave(self, reader: Reader, number: int) -> None:
        """Give up the reads that are not done, which opens the original studies again."""
        with self._access.write(reader) as scope:
            own = {"reader_key": reader_key(reader.name), "signed": None}
            _delete_reads(scope, _reader_study(scope, number), **own)
            scope.audit("leave reader study", detail=str(number))

    def delete(self, reader: Reader, number: int) -> None:
        """With all of its reads. The studies and their clinical reports stay."""
        with self._access.write(reader) as scope:
            row = _reader_study(scope, number)
            if reader_key(row.organiser) != reader_key(reader.name):
                raise InputError(row.name, f"only its organiser, {row.organiser}, can delete it")
            _delete_reads(scope, row)
            scope.session.execute(delete(tables.ReaderStudy).filter_by(id=row.id))
            scope.audit("delete reader study", detail=str(number))

    def analyse(
        self, reader: Reader, number: int, standard: Standard | None = None, *, as_administrator: bool = False
    ) -> Analysis:
        """Without a `standard`, it is the reference if most studies have one."""
        with self._access.read(reader) as scope:
            overview = _overview(scope, _reader_study(scope, number))
            if overview.still_reading:
                raise InputError(overview.name, "finish your own reads before you see its results")
            if not (overview.has_results or as_administrator):
                raise InputError(overview.name, "only its organiser sees results until every read is signed")
            rows = _assignments(scope, number)
            done = [row for row in rows if row.signed is not None]
            originals = {row.original_id: row.original for row in rows}
            drafts = select(tables.Draft.bundle).join(
                tables.Assignment, tables.Assignment.study_id == tables.Draft.study_id
            )
            bundles = sorted(scope.session.scalars(drafts.filter_by(reader_study_id=number).distinct()))
            if overview.kind == "preference":
                choices = [Choice(row.reader, row.original_id, row.preferred or "") for row in done]
                results = preference(choices, overview.arms)
                return Analysis(overview, "reference", len(originals), 0, bundles, results)
            reads = [_read(row) for row in done]
            references = {case: labels for case, study in originals.items() if (labels := _reference(study))}
            drafted = {
                (r.original_id, Arm(r.arm)): _findings(r.drafted) for r in rows if r.drafted is not None
            }
        standard = standard or ("reference" if 2 * len(references) > len(originals) else "majority")
        truth = references if standard == "reference" else majority(reads)
        analysed = analyse(reads, overview.arms, truth, drafted)
        return Analysis(overview, standard, len(originals), len(truth), bundles, analysed)


def _reader_study(scope: Scope, number: int) -> tables.ReaderStudy:
    row = scope.session.get(tables.ReaderStudy, number) if 0 < number <= designing.MOST_NUMBER else None
    if row is None or row.owner != scope.reader.owner:
        raise NotFound("There is no such reader study.")
    return row


def _delete_reads(scope: Scope, row: tables.ReaderStudy, **matching: str | None) -> None:
    copies = select(tables.Assignment.study_id).filter_by(reader_study_id=row.id, **matching)
    scope.session.execute(delete(tables.Study).where(tables.Study.id.in_(copies)))


def _overview(scope: Scope, row: tables.ReaderStudy) -> Overview:
    each, key = tables.Assignment, reader_key(scope.reader.name)
    counts = select(each.reader, func.count(each.signed), func.count()).filter_by(reader_study_id=row.id)
    progress = {
        reader: (signed, total)
        for reader, signed, total in scope.session.execute(counts.group_by(each.reader).order_by(each.reader))
    }
    queue = place_in_queue(scope, row) if key in map(reader_key, progress) else None
    arms, organises = [Arm(arm) for arm in row.arms], reader_key(row.organiser) == key
    return Overview(row.id, row.name, row.organiser, row.kind, row.seed, arms, progress, queue, organises)


def _assignments(scope: Scope, number: int) -> Sequence[tables.Assignment]:
    each, study = tables.Assignment, tables.Study
    copies = selectinload(each.study).options(selectinload(study.review), selectinload(study.edits))
    query = select(each).options(copies, selectinload(each.original).selectinload(study.review))
    return scope.session.scalars(query.filter_by(reader_study_id=number)).all()


def _read(row: tables.Assignment) -> Read:
    review = row.study.review
    assert review
    significant = sum(bool(edit.significant) for edit in row.study.edits)
    effort = review.active_seconds, review.actions, row.edits or 0, significant
    return Read(row.reader, row.original_id, Arm(row.arm), *effort, _findings(row.signed or []))


def _findings(names: Sequence[str]) -> frozenset[Finding]:
    return frozenset(map(Finding, names))


def _reference(study: tables.Study) -> dict[Finding, bool] | None:
    """The data set's labels, or else those that the rules read in the reference report."""
    if study.reference and study.reference["labels"]:
        return {Finding(name): present for name, present in study.reference["labels"].items()}
    text = designing.reference_text(study)
    signed = findings_in(*text) if text else set()
    return {finding: finding in signed for finding in FINDINGS} if text else None
