"""What the Read page asks about a study: opening it, and overruling the models."""

from collections.abc import Callable

from suremed.domain.vocabulary import FilterMode, View
from ui.web.bridge import Reply
from ui.web.study_view import StudyView
from ui.workflow.access import Reader
from ui.workflow.values import Order
from ui.workflow.workspace import Workspace


class StudyActions:
    """Each change answers with the study as it now stands, and the page then streams a redraft."""

    def __init__(self, workspace: Workspace, view: StudyView) -> None:
        self._worklist = workspace.worklist
        self._reading = workspace.reading
        self._drafting = workspace.drafting
        self._view = view

    def all(self) -> list[Callable[..., Reply]]:
        return [
            self.open,
            self.next_study,
            self.reveal,
            self.add_time,
            self.override_view,
            self.override_sentence,
            self.repair_priors,
            self.late_images,
            self.set_filter,
            self.choose_drafter,
        ]

    def open(self, reader: Reader, study: int, read_first: bool) -> Reply:
        return self._view.state(reader, self._reading.open(reader, study, read_first=read_first))

    def next_study(self, reader: Reader, after: int | None, order: Order | None = None) -> Reply:
        return {"study": self._worklist.next_study(reader, after, order or Order())}

    def reveal(self, reader: Reader, study: int) -> Reply:
        return self._view.state(reader, self._reading.reveal(reader, study))

    def add_time(self, reader: Reader, study: int, seconds: float, actions: int = 0) -> Reply:
        self._reading.add_time(reader, study, seconds, actions)
        return {}

    def override_view(self, reader: Reader, study: int, index: int, view: View | None) -> Reply:
        self._reading.override_view(reader, study, index, view)
        return self._now(reader, study)

    def override_sentence(self, reader: Reader, study: int, index: int, keep: bool | None) -> Reply:
        self._reading.override_sentence(reader, study, index, keep)
        return self._now(reader, study)

    def repair_priors(self, reader: Reader, study: int) -> Reply:
        self._drafting.repair_priors(reader, study)
        return {"panes": self._now(reader, study)["panes"]}

    def late_images(self, reader: Reader, study: int, shown: int) -> Reply:
        """The study as it now stands, if it has more images than the page shows. Otherwise nothing."""
        reading = self._reading.get(reader, study)
        return self._view.state(reader, reading) if len(reading.images) > shown else {}

    def set_filter(
        self, reader: Reader, study: int, mode: FilterMode, tau: float | None, tau_high: float | None
    ) -> Reply:
        self._reading.set_filter(reader, study, mode, tau, tau_high)
        return self._now(reader, study)

    def choose_drafter(self, reader: Reader, study: int, name: str) -> Reply:
        self._drafting.choose_drafter(reader, study, name)
        return self._now(reader, study)

    def _now(self, reader: Reader, study: int) -> Reply:
        return self._view.state(reader, self._reading.get(reader, study))
