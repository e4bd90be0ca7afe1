"""Running the pipeline: at once for a reader who waits, and in the gaps for everyone else."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from storage import cohort, worklist
from storage.columns import now
from storage.database import Database
from storage.images import ImageStore
from storage.tables import Draft, Study, StudyStatus
from suremed.domain.case import Case, Choices
from suremed.domain.errors import InputError, SuremedError
from suremed.domain.observation import Urgency
from suremed.domain.result import Band, Result
from suremed.domain.vocabulary import FilterMode
from suremed.drafting.drafter import OWN_DRAFTERS, is_slow
from ui.workflow.access import Access, Reader, Scope
from ui.workflow.errors import NotFound
from ui.workflow.history import prior_studies
from ui.workflow.inputs import IDLE_AFTER, Inputs, adopted_by_bundle, with_thresholds
from ui.workflow.reading import filter_choices, log_action, unsigned_review
from ui.workflow.shared_pipeline import Setup, SharedPipeline
from ui.workflow.snapshots import reading_of, while_drafting
from ui.workflow.values import Reading

if TYPE_CHECKING:
    from suremed.pipeline import Pipeline


class Drafting:
    def __init__(self, access: Access, database: Database, images: ImageStore, model: SharedPipeline) -> None:
        self._access = access
        self._database = database
        self._images = images
        self._model = model
        self._waiting = 0
        self._count = threading.Lock()
        self._queue: dict[int, Reader] = {}
        """The studies that wait for a slow drafter, the latest asked for last."""

    def stream(self, reader: Reader, study_id: int, *, wait: bool = True) -> Iterator[Reading]:
        """The study with its analysis, and then with its stored draft, which is no longer pending.

        Unless the caller will `wait`, a slow drafter is left to `draft_queued`, and the stream ends while
        the draft is pending. Asking again then yields nothing until the draft is there.
        """
        while True:
            with self._access.read(reader) as scope:
                study, setup = scope.study(study_id), self._model.setup
                reading, inputs = reading_of(scope, study, setup), Inputs.of(study)
                unwritten = study.draft is not None and not study.draft.drafter
                analysed = unwritten and setup and inputs.analysed_in(study.draft, setup.bundle)
            if not reading.draft_pending:
                yield reading
                return
            with self._turn() as pipeline:
                setup = Setup.of(pipeline)
                with self._access.write(reader) as scope:
                    if _adopt(scope.study(study_id), setup):
                        continue
                later = is_slow(inputs.drafter(setup)) and not wait
                if later and analysed:
                    self._enqueue(reader, study_id)
                    return
                self._access.spend(reader, "drafts")
                results = pipeline.stream(inputs.case(self._images), inputs.choices_for(setup))
                result = next(results)
                if not later:
                    yield while_drafting(reading, result)
                    *_, result = result, *results
            with self._access.write(reader) as scope:
                _store(scope.study(study_id), inputs, result, setup)
                reading = reading_of(scope, scope.study(study_id), setup) if later else reading
            if later and reading.draft_pending:
                yield reading

    def choose_drafter(self, reader: Reader, study_id: int, name: str) -> None:
        """Choosing a drafter that has failed on this study tries it again."""
        offered = self._model.get().drafters
        if name not in offered:
            raise InputError("drafter", f"choose one of those that are set up: {', '.join(offered)}")
        with self._access.write(reader) as scope:
            study = scope.clinical(study_id)
            review, choices = unsigned_review(study, reader), Inputs.of(study).choices
            review.choices, study.problem = choices.model_dump(mode="json") | {"drafter": name}, ""
            log_action(scope, study, "drafter", "drafter", choices.drafter or offered[0], name)

    def drafters(self) -> tuple[str, ...]:
        """Those that a reader may choose, the default first; none while the model loads."""
        setup = self._model.setup
        return setup.drafters if setup else ()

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
        """Our own draft under each mode, at these thresholds or else the study's. Nothing is stored.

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
            offered = [name for name in pipeline.drafters if name in OWN_DRAFTERS]
            own = {"drafter": chosen.drafter if chosen.drafter in offered else offered[0]}
            return {
                c.mode: pipeline.draft(case, with_thresholds(c, adopted).model_copy(update=own))
                for c in choices
            }

    def draft_case(self, reader: Reader, case: Case, choices: Choices | None = None) -> Result:
        """Draft a study that is not in the worklist, storing nothing of it."""
        self._access.spend(reader, "drafts")
        with self._turn() as pipeline:
            bundle = pipeline.bundle_hash
            with self._access.read(reader) as scope:
                adopted = adopted_by_bundle(cohort.adoptions(scope.session, reader.owner, bundle))
            return pipeline.draft(case, with_thresholds(choices or Choices(), adopted.get(bundle)))

    def prepare_next(self) -> bool:
        """Draft one study ahead of its reader. False if there is none, or a reader needs the model."""
        setup = Setup.of(self._model.get())
        if self._waiting or self._queue:
            return False
        with self._database.read() as session:
            study = worklist.next_to_prepare(session, setup.key, now() - IDLE_AFTER)
            if study is None:
                return False
            study_id, reader = study.id, Reader("background", study.owner)
        with suppress(NotFound):
            return self._prepare(reader, study_id, queued=False)
        return True

    def draft_queued(self) -> bool:
        """Let a slow drafter write for the study that was last asked for. False if none waits."""
        with self._count:
            if not self._queue:
                return False
            study_id, reader = next(reversed(self._queue.items()))
        try:
            with suppress(NotFound):
                self._prepare(reader, study_id, queued=True)
        finally:
            with self._count:
                del self._queue[study_id]
        return True

    def _enqueue(self, reader: Reader, study_id: int) -> None:
        with self._count:
            self._queue[study_id] = self._queue.pop(study_id, reader)

    def _prepare(self, reader: Reader, study_id: int, *, queued: bool) -> bool:
        pipeline = self._model.get()
        setup = Setup.of(pipeline)
        with self._in_background(reader, study_id) as study:
            if _adopt(study, setup):
                return True
            inputs = Inputs.of(study)
        try:
            results = pipeline.stream(inputs.case(self._images), inputs.choices_for(setup))
            result = next(results)
            if self._waiting and not queued:  # the encoder's work is cached by now
                return False
            if queued or not is_slow(inputs.drafter(setup)):
                *_, result = result, *results
        except Exception as error:  # One study must not stop the rest.
            with self._in_background(reader, study_id) as study:
                study.prepared_with = setup.key
                expected = isinstance(error, SuremedError)
                study.problem = str(error) if expected else f"Drafting failed ({type(error).__name__})."
            return True
        with self._in_background(reader, study_id) as study:
            _store(study, inputs, result, setup)
        if not result.drafter:
            self._enqueue(reader, study_id)
        return True

    @contextmanager
    def _in_background(self, reader: Reader, study_id: int) -> Iterator[Study]:
        """Like `Access.write`, but no visit: it must not put off a visitor's expiry."""
        with self._database.write() as session:
            yield Scope(session, reader, locks=True).study(study_id)

    @contextmanager
    def _turn(self) -> Iterator["Pipeline"]:
        with self._count:
            self._waiting += 1
        try:
            yield self._model.get()
        finally:
            with self._count:
                self._waiting -= 1


def _adopt(study: Study, setup: Setup) -> bool:
    """Go back to a stored draft if the inputs are the same again. True if there is nothing to write."""
    if study.status == StudyStatus.SIGNED:
        return True
    inputs = Inputs.of(study)
    draft = next((draft for draft in study.drafts if inputs.gave(draft, setup)), None)
    if draft:
        _make_current(study, inputs, draft, setup)
    return draft is not None


def _store(study: Study, inputs: Inputs, result: Result, setup: Setup) -> None:
    """Keep the result, unless the study was signed, changed or drafted while it was being worked out."""
    current = Inputs.of(study)
    if (current.digest, current.choices, current.adopted) != (inputs.digest, inputs.choices, inputs.adopted):
        return
    study.problem = result.failure  # so that an earlier draft with the same failure is taken up again
    if not _adopt(study, setup):
        study.drafts.append(inputs.record(result))
        _make_current(study, inputs, study.drafts[-1], setup)


def _make_current(study: Study, inputs: Inputs, draft: Draft, setup: Setup) -> None:
    """A draft with no drafter is an analysis alone, and leaves the study still to be prepared."""
    result = Result.model_validate(draft.result)
    study.draft, study.problem, study.suspected = draft, result.failure, _suspected(result)
    study.prepared_with = setup.key if draft.drafter else "analysis"
    if study.review:
        study.review.choices = inputs.choices.model_dump(mode="json")
    if study.status == StudyStatus.NEW and draft.drafter:
        study.status = StudyStatus.DRAFTED


def _suspected(result: Result) -> str:
    """On the image's word: anything critical that is drafted at all, and anything acute that is stated."""
    urgent = {Urgency.CRITICAL: (Band.STATED, Band.POSSIBLE), Urgency.ACTIONABLE: (Band.STATED,)}
    found = (e.concept for e in result.estimates if e.band in urgent.get(e.concept.urgency, ()))
    return ", ".join(found).lower()
