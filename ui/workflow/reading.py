"""Opening a study, and overruling the models on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from storage.columns import now
from storage.images import ImageStore
from storage.tables import Override, Review, Revision, Sitting, Study
from suremed.domain.case import Choices
from suremed.domain.errors import InputError
from suremed.domain.result import Result
from suremed.domain.vocabulary import FilterMode, View
from ui.workflow.access import Access, Reader, Scope
from ui.workflow.editors import own_text, sitting_of, text_of
from ui.workflow.errors import AlreadySigned, NotFound
from ui.workflow.inputs import Inputs
from ui.workflow.shared_pipeline import SharedPipeline
from ui.workflow.snapshots import reading_of
from ui.workflow.values import Measured, Pixels, Reading

_MAX_HEARTBEAT_SECONDS, _MAX_HEARTBEAT_ACTIONS = 300.0, 10_000
_WITHDRAWN = "withdrawn"


def review_of(study: Study, reader: Reader) -> Review:
    """The study's review, begun if need be, and marked as on this reader's screen."""
    if study.review is None:
        study.review = Review(
            version=0, reader="", findings="", impression="", choices={}, active_seconds=0.0
        )
    study.review.seen_at, study.review.seen_by = now(), reader.name
    return study.review


def unsigned_review(study: Study, reader: Reader) -> Review:
    """The same, for a change that a signature rules out."""
    review = review_of(study, reader)
    if review.signed_at:
        raise AlreadySigned(review.reader)
    return review


def own_sitting(scope: Scope, study: Study) -> Sitting:
    sitting = sitting_of(scope, study)
    if sitting is None:
        sitting = Sitting(reader=scope.reader.name, draft_hidden=False, read_first=False, addendum="")
        study.sittings.append(sitting)
    return sitting


def filter_choices(choices: Choices, mode: FilterMode, tau: float | None, tau_high: float | None) -> Choices:
    try:
        return Choices.model_validate(choices.model_dump() | {"mode": mode, "tau": tau, "tau_high": tau_high})
    except ValidationError as error:
        raise InputError("threshold", error.errors()[0]["msg"].lower().removeprefix("input ")) from None


class ReadingRoom:
    """No method here runs a model. After an override, `Drafting.stream` writes the new draft."""

    def __init__(self, access: Access, images: ImageStore, model: SharedPipeline) -> None:
        self._access = access
        self._images = images
        self._model = model

    def open(self, reader: Reader, study_id: int, *, read_first: bool = False) -> Reading:
        """`read_first` hides the draft from this reader, unless they have started their report."""
        with self._access.write(reader) as scope:
            study = scope.study(study_id)
            first_sight = sitting_of(scope, study) is None
            review_of(study, reader)
            sitting = own_sitting(scope, study)
            if study.assignment:
                sitting.read_first = scope.blinded(study)
            elif read_first and not own_text(scope, study):
                sitting.draft_hidden = True
                sitting.read_first = first_sight or sitting.read_first
            elif sitting.draft_hidden and not read_first:
                _show_draft(scope, study, sitting)
            study.problem = ""  # a drafter that failed gets another try
            scope.audit("open", study.id)
        return self.get(reader, study_id)

    def get(self, reader: Reader, study_id: int) -> Reading:
        with self._access.read(reader) as scope:
            return reading_of(scope, scope.study(study_id), self._model.setup)

    def reveal(self, reader: Reader, study_id: int) -> None:
        """Keep the saved text as the reader's first read, and show the draft."""
        with self._access.write(reader) as scope:
            study = scope.clinical(study_id)
            if scope.blinded(study):
                own = own_text(scope, study)
                if not (own and (own.findings + own.impression).strip()):
                    raise InputError("read-first", "write your own findings before you see the draft")
                _show_draft(scope, study, own_sitting(scope, study))

    def pixels(self, reader: Reader, study_id: int, index: int) -> Pixels:
        with self._access.read(reader) as scope:
            images = scope.study(study_id, images_only=True).images
            if not 0 <= index < len(images):
                raise NotFound("This study has no such image.")
            image = images[index]
            shape = image.rows, image.columns
            return Pixels(*shape, self._images.read(image.digest, *shape))

    def add_time(self, reader: Reader, study_id: int, seconds: float, actions: int = 0) -> None:
        """Count active reading, keys and clicks since the last call. None counts after signing."""
        with self._access.write(reader) as scope:
            review = review_of(scope.study(study_id), reader)
            if not review.signed_at and seconds > 0:
                review.active_seconds += min(seconds, _MAX_HEARTBEAT_SECONDS)
                review.actions = (review.actions or 0) + min(max(actions, 0), _MAX_HEARTBEAT_ACTIONS)

    def keep_measurements(self, reader: Reader, study_id: int, image: int, lines: Measured) -> None:
        """Store what the reader has drawn on an image. A signed study's measurements are frozen with it."""
        with self._access.write(reader) as scope:
            study = scope.study(study_id)
            review = review_of(study, reader)
            if not review.signed_at and 0 <= image < len(study.images):
                review.measurements = (review.measurements or {}) | {str(image): lines.model_dump()}

    def override_view(self, reader: Reader, study_id: int, index: int, view: View | None) -> None:
        """None withdraws the override, here and below."""
        with self._overriding(reader, study_id) as (scope, study, result):
            if not 0 <= index < len(result.views):
                raise NotFound("This study has no such image.")
            _choose(study, "views", index, view and View(view))
            before = result.views[index].repaired
            log_action(scope, study, "view", f"image {index}", before, view or _WITHDRAWN)

    def override_sentence(self, reader: Reader, study_id: int, index: int, keep: bool | None) -> None:
        with self._overriding(reader, study_id) as (scope, study, result):
            if not 0 <= index < len(result.prior_sentences):
                raise NotFound("The priors have no such sentence.")
            sentence = result.prior_sentences[index]
            if not sentence.findings:
                raise InputError("prior sentence", "states no finding, so it cannot be evidence for one")
            _choose(study, "sentences", index, keep)
            words = {True: "kept", False: "pruned", None: _WITHDRAWN}
            log_action(scope, study, "sentence", sentence.text, words[sentence.kept], words[keep])

    def set_filter(
        self,
        reader: Reader,
        study_id: int,
        mode: FilterMode,
        tau: float | None = None,
        tau_high: float | None = None,
    ) -> None:
        """A threshold of None is the site's, or else the bundle's."""
        with self._overriding(reader, study_id) as (scope, study, _):
            before = Inputs.of(study).choices
            after = filter_choices(before, mode, tau, tau_high)
            review_of(study, reader).choices = after.model_dump(mode="json")
            for name in ("mode", "tau", "tau_high"):
                values = (getattr(before, name), getattr(after, name))
                old, new = ("default" if value is None else str(value) for value in values)
                if old != new:
                    log_action(scope, study, "filter", name, old, new)

    @contextmanager
    def _overriding(self, reader: Reader, study_id: int) -> Iterator[tuple[Scope, Study, Result]]:
        with self._access.write(reader) as scope:
            study = scope.clinical(study_id)  # A reader study's drafts are frozen.
            unsigned_review(study, reader)
            result = Inputs.of(study).result_in(study.draft)
            if result is None:
                raise InputError(
                    "draft", "is not ready for these images and priors. Wait, or open the study again"
                )
            yield scope, study, result


def _show_draft(scope: Scope, study: Study, sitting: Sitting) -> None:
    review, own = review_of(study, scope.reader), own_text(scope, study)
    sitting.draft_hidden = False
    if not (own and (own.findings + own.impression).strip()):
        sitting.read_first = False
        return
    review.draft_hidden = review.draft_hidden and review.reader != sitting.reader
    scope.session.add(Revision(study_id=study.id, kind="first read", reader=sitting.reader, **text_of(own)))


def _choose(study: Study, group: str, key: object, value: object) -> None:
    choices: dict[str, Any] = Inputs.of(study).choices.model_dump()
    choices[group] = {k: v for k, v in (choices[group] | {key: value}).items() if v is not None}
    assert study.review
    study.review.choices = Choices.model_validate(choices).model_dump(mode="json")


def log_action(scope: Scope, study: Study, kind: str, target: str, before: str, after: str) -> None:
    change = {"kind": kind, "target": target, "before": before, "after": after}
    scope.session.add(Override(study_id=study.id, reader=scope.reader.name, **change))
