"""Running the pipeline: at once for a reader who waits, and in the gaps for everyone else."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from storage import cohort, worklist
from storage.columns import now
from storage.database import Database
from storage.images import ImageStore
from storage.tables import Draft, Study, StudyStatus
from suremed.case import Case, Choices
from suremed.errors import InputError, SuremedError
from suremed.observation import Urgency
from suremed.result import Band, Result
from suremed.vocabulary import FilterMode
from ui.workflow.access import Access, Reader, Scope
from ui.workflow.errors import NotFound
from ui.workflow.history import prior_studies
from ui.workflow.inputs import IDLE_AFTER, Inputs, adopted_by_bundle, with_thresholds
from ui.workflow.reading import filter_choices
from ui.workflow.shared_pipeline import DraftingPipeline, SharedPipeline
from ui.workflow.snapshots import reading_of, while_drafting
from ui.workflow.values import Reading


class Drafting:
    def __init__(self, access: Access, database: Database, images: ImageStore, model: SharedPipeline) -> None:
        self._access = access
        self._database = database
        self._images = images
        self._model = model
        self._waiting = 0
        self._count = threading.Lock()

    def stream(self, reader: Reader, study_id: int) -> Iterator[Reading]:
        """The study as its draft grows. The last one is stored, and is no longer pending."""
        while True:
            with self._access.read(reader) as scope:
                study = scope.study(study_id)
                reading, inputs = reading_of(scope, study, self._model.bundle_hash), Inputs.of(study)
            if not reading.draft_pending:
                yield reading
                return
            with self._turn() as pipeline:
                with self._access.write(reader) as scope:
                    if _adopt(scope.study(study_id), pipeline.bundle_hash):
                        continue
                self._access.spend(reader, "drafts")
                for result in self._run(pipeline, inputs):
                    yield while_drafting(reading, result)
            with self._access.write(reader) as scope:
                _store(scope.study(study_id), inputs, result)

    def repair_priors(self, reader: Reader, study_id: int) -> None:
        """Repair the views of earlier studies that have no draft, so that they hang like beside like."""
        with self._access.read(reader) as scope:
            unchecked = {
                other.id: Inputs.of(other)
                for other in prior_studies(scope.study(study_id))
                if not other.draft and not all(image.repaired for image in other.images)
            }
        for other_id, inputs in unchecked.items():
            with self._turn() as pipeline:
                views = pipeline.analyse(Case(inputs.case(self._images).images)).views
            with self._access.write(reader) as scope:
                for image, view in zip(scope.study(other_id, images_only=True).images, views, strict=False):
                    image.repaired = view.repaired

    def compare_modes(
        self, reader: Reader, study_id: int, tau: float | None = None, tau_high: float | None = None
    ) -> dict[FilterMode, Result]:
        """A draft under each mode, at these thresholds or else the study's. Nothing is stored.

        The reader's views hold. Their sentences and findings do not, since those would hide
        the difference between the modes.
        """
        with self._access.read(reader) as scope:
            study = scope.clinical(study_id)
            if scope.blinded(study):
                raise InputError("read-first", "write and save your own findings, then show the draft")
            inputs = Inputs.of(study)
        chosen = inputs.choices
        tau = chosen.tau if tau is None else tau
        tau_high = chosen.tau_high if tau_high is None else tau_high
        choices = [filter_choices(Choices(views=chosen.views), mode, tau, tau_high) for mode in FilterMode]
        self._access.spend(reader, "drafts")
        with self._turn() as pipeline:
            case, adopted = inputs.case(self._images), inputs.adopted.get(pipeline.bundle_hash)
            return {each.mode: pipeline.draft(case, with_thresholds(each, adopted)) for each in choices}

    def draft_case(self, reader: Reader, case: Case, choices: Choices | None = None) -> Result:
        """Draft a study that is not in the worklist, storing nothing of it."""
        self._access.spend(reader, "drafts")
        with self._turn() as pipeline:
            with self._access.read(reader) as scope:
                adopted = adopted_by_bundle(
                    cohort.adoptions(scope.session, reader.owner, pipeline.bundle_hash)
                )
            return pipeline.draft(
                case, with_thresholds(choices or Choices(), adopted.get(pipeline.bundle_hash))
            )

    def prepare_next(self) -> bool:
        """Draft one study ahead of its reader. False if there is none, or a reader needs the model."""
        pipeline = self._model.get()
        if self._waiting:
            return False
        with self._database.read() as session:
            study = worklist.next_to_prepare(session, pipeline.bundle_hash, now() - IDLE_AFTER)
            if study is None:
                return False
            study_id, reader = study.id, Reader("background", study.owner)
        with suppress(NotFound):
            return self._prepare(pipeline, reader, study_id)
        return True

    def _prepare(self, pipeline: DraftingPipeline, reader: Reader, study_id: int) -> bool:
        with self._in_background(reader, study_id) as study:
            if _adopt(study, pipeline.bundle_hash):
                return True
            inputs = Inputs.of(study)
        try:
            result = self._draft_unless_wanted(pipeline, inputs)
        except Exception as error:  # One study must not stop the rest.
            with self._in_background(reader, study_id) as study:
                study.prepared_with = pipeline.bundle_hash
                expected = isinstance(error, SuremedError)
                study.problem = str(error) if expected else f"Drafting failed ({type(error).__name__})."
            return True
        if result:
            with self._in_background(reader, study_id) as study:
                _store(study, inputs, result)
        return result is not None

    def _draft_unless_wanted(self, pipeline: DraftingPipeline, inputs: Inputs) -> Result | None:
        """Give up at the next sentence when a reader comes; the encoder's work is cached by then."""
        result = None
        for result in self._run(pipeline, inputs):  # noqa: B007
            if self._waiting:
                return None
        return result

    def _run(self, pipeline: DraftingPipeline, inputs: Inputs) -> Iterator[Result]:
        return pipeline.stream(inputs.case(self._images), inputs.choices_for(pipeline.bundle_hash))

    @contextmanager
    def _in_background(self, reader: Reader, study_id: int) -> Iterator[Study]:
        """Like `Access.write`, but no visit: it must not put off a visitor's expiry."""
        with self._database.write() as session:
            yield Scope(session, reader, locks=True).study(study_id)

    @contextmanager
    def _turn(self) -> Iterator[DraftingPipeline]:
        with self._count:
            self._waiting += 1
        try:
            yield self._model.get()
        finally:
            with self._count:
                self._waiting -= 1


def _adopt(study: Study, bundle: str) -> bool:
    """Go back to a stored draft if the inputs are the same again. True if there is nothing to write."""
    if study.status == StudyStatus.SIGNED:
        return True
    inputs = Inputs.of(study)
    draft = next((draft for draft in study.drafts if inputs.gave(draft, bundle)), None)
    if draft:
        _make_current(study, inputs, draft)
    return draft is not None


def _store(study: Study, inputs: Inputs, result: Result) -> None:
    """Keep the draft, unless the study was signed, changed or drafted while it was being written."""
    current = Inputs.of(study)
    same = (current.digest, current.choices, current.adopted) == (
        inputs.digest,
        inputs.choices,
        inputs.adopted,
    )
    if not _adopt(study, result.bundle) and same:
        study.drafts.append(inputs.record(result))
        _make_current(study, inputs, study.drafts[-1])


def _make_current(study: Study, inputs: Inputs, draft: Draft) -> None:
    study.draft, study.prepared_with, study.problem = draft, draft.bundle, ""
    study.suspected = _suspected(Result.model_validate(draft.result))
    if study.review:
        study.review.choices = inputs.choices.model_dump(mode="json")
    if study.status == StudyStatus.NEW:
        study.status = StudyStatus.DRAFTED


def _suspected(result: Result) -> str:
    """On the image's word: anything critical that is drafted at all, and anything acute that is stated."""
    urgent = {Urgency.CRITICAL: (Band.STATED, Band.POSSIBLE), Urgency.ACTIONABLE: (Band.STATED,)}
    found = (e.concept for e in result.estimates if e.band in urgent.get(e.concept.urgency, ()))
    return ", ".join(found).lower()
