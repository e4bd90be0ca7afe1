"""What the Read page asks about a study: opening it, overruling the models, its priors and its patient."""

from suremed.domain.errors import InputError
from ui.web.bridge import Bridge, Reply
from ui.web.markup import render
from ui.web.server.uploads import uploaded
from ui.web.study_view import StudyView
from ui.workflow.access import Reader
from ui.workflow.priors import given_prior
from ui.workflow.values import Order, PastedPrior
from ui.workflow.workspace import Workspace

_TYPED = "Typed prior"


class StudyActions:
    def __init__(self, workspace: Workspace, view: StudyView) -> None:
        self._workspace = workspace
        self._view = view

    def offer(self, bridge: Bridge) -> None:
        """Most changes answer with the study as it now stands, and the page then streams a redraft."""
        reading, priors, amending = self._workspace.reading, self._workspace.priors, self._workspace.amending
        bridge.offer(self.open, self.next_study, self._view.refresh, self.late_images, self.repair_priors)
        bridge.offer(self.add_prior, self.correct_prior, self.find_patients)
        bridge.offer_changes(
            add_time=reading.add_time,
            keep_measurements=reading.keep_measurements,
            remove_study=amending.remove,
        )
        bridge.offer_changes(
            self._view.refresh,
            reveal=reading.reveal,
            override_view=reading.override_view,
            override_sentence=reading.override_sentence,
            set_filter=reading.set_filter,
            choose_drafter=self._workspace.drafting.choose_drafter,
            swap_priors=priors.swap,
            drop_prior=priors.drop,
            use_prior=priors.use,
            delete_prior=priors.delete,
            set_date=amending.set_date,
            merge=amending.merge,
            keep_apart=amending.keep_apart,
            split=amending.split,
        )

    def open(self, reader: Reader, study_id: int, read_first: bool) -> Reply:
        return self._view.state(reader, self._workspace.reading.open(reader, study_id, read_first=read_first))

    def next_study(self, reader: Reader, after: int | None, order: Order | None = None) -> Reply:
        return {"study": self._workspace.worklist.next_study(reader, after, order or Order())}

    def late_images(self, reader: Reader, study_id: int, shown: int) -> Reply:
        """The study as it now stands, if it has more images than the page shows. Otherwise nothing."""
        reading = self._workspace.reading.get(reader, study_id)
        return self._view.state(reader, reading) if len(reading.images) > shown else {}

    def repair_priors(self, reader: Reader, study_id: int) -> Reply:
        self._workspace.drafting.repair_priors(reader, study_id)
        return {"panes": self._view.refresh(reader, study_id)["panes"]}

    def add_prior(self, reader: Reader, study_id: int, text: str, date: str, file: str | None) -> Reply:
        if not (file or text.strip()):
            raise InputError("prior", "paste its text, or choose its file")
        with uploaded(file) as paths:
            self._workspace.priors.add(reader, study_id, given_prior(PastedPrior(text, date, *paths), _TYPED))
        return {}

    def correct_prior(self, reader: Reader, study_id: int, report: int, text: str, date: str) -> Reply:
        self._workspace.priors.correct(reader, study_id, report, given_prior(PastedPrior(text, date), _TYPED))
        return {}

    def find_patients(self, reader: Reader, study_id: int, search: str) -> Reply:
        found = self._workspace.amending.find_patients(reader, study_id, search)
        return {"panels": {"found-patients": render("found_patients", found=found, search=search)}}
