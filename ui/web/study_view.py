"""A study as the Read page shows it."""

import datetime
import hashlib
from functools import partial
from typing import Any

from suremed.domain.observation import Concept
from suremed.domain.result import Band, Estimate, Result
from suremed.imaging.tags import normalise_view
from ui.web.bridge import Reply
from ui.web.markup import render
from ui.workflow.access import Reader
from ui.workflow.sending import Sending
from ui.workflow.values import Editor, ImageInfo, Reading
from ui.workflow.workspace import Workspace


class StudyView:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._sending = Sending(workspace)

    def state(self, reader: Reader, reading: Reading) -> Reply:
        """Everything that static/room.js needs to put the study on screen."""
        result = None if reading.draft_hidden else reading.result
        return {
            "study": reading.study.id,
            "key": _key(reader, reading),
            "pending": reading.draft_pending,
            "signed": reading.signature is not None,
            "assigned": reading.queue is not None,
            "editor": editor_state(reading.editor),
            "draft": reading.composer.opening.findings,
            "marks": sorted(reading.marks),
            "heading": vars(reading.heading),
            "addendum": reading.unsigned_addendum,
            "unchecked_priors": not all(i.checked for other in reading.prior_studies for i in other.images),
            "placeholder": _placeholder(reading),
            "filter": result.model_dump(include={"mode", "tau", "tau_high"})
            if result and reading.priors and not reading.queue
            else None,
            "heat_maps": {
                estimate.concept.value: {str(index): grid for index, grid in estimate.heat_maps.items()}
                for estimate in (result.estimates if result else ())
                if estimate.assessed
            },
            "panes": render(
                "panes",
                reading=reading,
                images=_hung(reading),
                marks=partial(_marks, reading),
                tag_holds=_tag_holds,
            ),
            "panels": self._panels(reader, reading, result),
        }

    def refresh(self, reader: Reader, study_id: int) -> Reply:
        return self.state(reader, self._workspace.reading.get(reader, study_id))

    def after_saving(self, reader: Reader, reading: Reading) -> dict[str, str]:
        """The panels that a save can change."""
        result = None if reading.draft_hidden else reading.result
        return {
            "edits": render("edits", edits=self._workspace.reports.edits(reader, reading.study.id)),
            "kept": render("kept", reading=reading),
            "notes": render("notes", reading=reading, result=result, reader=reader),
        }

    def _panels(self, reader: Reader, reading: Reading, result: Result | None) -> dict[str, str]:
        study = reading.study.id
        sending = self._sending.statuses(reader, study) if reading.signature and not reading.queue else []
        values = {"reading": reading, "result": result}
        pair = self._workspace.reader_studies.pair(reader, study) if reading.queue else ([], None)
        return self.after_saving(reader, reading) | {
            "preference": render("preference", reading=reading, pair=pair),
            "patient": render("patient", **values),
            "findings": render("findings", **values, estimates=_by_relevance(result)),
            "priors": render("priors", **values),
            "draft": render("draft", **values, drafters=self._workspace.drafting.drafters()),
            "not-assessed": render("not_assessed", result=reading.result),
            "record": render("record", **values, sending=sending),
            "no-filter": render("no_filter", **values),
        }


def editor_state(editor: Editor) -> Reply:
    """The time of the last save is in the server's zone, like every other on the page."""
    return vars(editor) | {"saved_at": editor.saved_at and f"{editor.saved_at.astimezone():%H:%M %Z}"}


def _key(reader: Reader, reading: Reading) -> str:
    """Names this reader's unsaved text in the browser. An id alone may recur in another database."""
    study = reading.study
    identity = (reader, study.id, study.patient, study.time, [image.name for image in reading.images])
    return hashlib.sha256(repr(identity).encode()).hexdigest()


def _placeholder(reading: Reading) -> str:
    if reading.draft_hidden and not reading.queue:
        return "Read first: write your own Findings, then show the draft."
    if reading.draft_pending and not reading.draft_hidden:
        return "Drafting… You can start typing."
    return "" if reading.signature else "Type or dictate the Findings."


def _hung(reading: Reading) -> list[tuple[int | None, datetime.datetime | None, ImageInfo]]:
    """Frontal first, then lateral, each with which prior study it is of, if any, and when."""
    own = [(None, reading.study.time, image) for image in reading.images]
    earlier = [
        (n, other.time, image) for n, other in enumerate(reading.prior_studies) for image in other.images
    ]
    return sorted([*own, *earlier], key=lambda hung: _hanging_rank(hung[2]))


def _marks(reading: Reading, image: ImageInfo) -> dict[str, Any]:
    """For static/viewer/marks.js. Only an image that looks upright has its sides labelled."""
    own = reading.result if image.study_id == reading.study.id else None
    landmarks = own.landmarks.get(image.index) if own else None
    return {
        "kind": _hanging_rank(image),
        "sided": bool(image.checked and image.view and image.view.frontal and not image.faults),
        "spacing": image.spacing,
        "calibrated": image.calibrated,
        "kept": reading.measurements.get(str(image.index)) if image.study_id == reading.study.id else None,
        "landmarks": landmarks.model_dump() if landmarks else None,
    }


def _tag_holds(image: ImageInfo) -> bool:
    return normalise_view(image.tagged) is image.view


def _hanging_rank(image: ImageInfo) -> int:
    return 1 if image.view is None else 0 if image.view.frontal else 2 if image.view == "LATERAL" else 3


def _by_relevance(result: Result | None) -> list[Estimate]:
    """What the image would draft comes first, then what the priors have, then what is not ruled out.

    The reader's choices do not change this order, so no row moves under the mouse.
    """
    if result is None:
        return []
    in_priors = {o.concept for sentence in result.prior_sentences for o in sentence.observations if o.seen}
    in_priors |= {Concept(finding) for sentence in result.prior_sentences for finding in sentence.findings}

    def relevance(estimate: Estimate) -> tuple[bool, bool, bool, bool, float]:
        probability = estimate.probability if estimate.assessed else -1
        likely, labelled = probability >= estimate.threshold, estimate.concept.finding is not None
        return likely, estimate.concept in in_priors, estimate.band is Band.OPEN, labelled, probability

    return sorted(result.estimates, key=relevance, reverse=True)
