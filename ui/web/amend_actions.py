"""What the Priors tab asks: changing a study's priors or its patient, and removing it."""

import datetime
from collections.abc import Callable

from suremed.domain.errors import InputError
from ui.web.bridge import Reply
from ui.web.markup import render
from ui.web.server.uploads import uploaded
from ui.web.study_view import StudyView
from ui.workflow.access import Reader
from ui.workflow.priors import given_prior
from ui.workflow.text import checked
from ui.workflow.values import PastedPrior
from ui.workflow.workspace import Workspace

_TYPED = "Typed prior"


class AmendActions:
    def __init__(self, workspace: Workspace, view: StudyView) -> None:
        self._priors = workspace.priors
        self._amending = workspace.amending
        self._reading = workspace.reading
        self._view = view

    def all(self) -> list[Callable[..., Reply]]:
        return [
            self.refresh,
            self.add_prior,
            self.correct_prior,
            self.swap_priors,
            self.drop_prior,
            self.use_prior,
            self.delete_prior,
            self.set_date,
            self.find_patients,
            self.merge,
            self.keep_apart,
            self.split,
            self.remove_study,
        ]

    def refresh(self, reader: Reader, study: int) -> Reply:
        return self._view.state(reader, self._reading.get(reader, study))

    def add_prior(self, reader: Reader, study: int, text: str, date: str, file: str | None) -> Reply:
        if not (file or text.strip()):
            raise InputError("prior", "paste its text, or choose its file")
        with uploaded(file) as paths:
            self._priors.add(reader, study, given_prior(PastedPrior(text, date, *paths), _TYPED))
        return {}

    def correct_prior(self, reader: Reader, study: int, report: int, text: str, date: str) -> Reply:
        self._priors.correct(reader, study, report, given_prior(PastedPrior(text, date), _TYPED))
        return {}

    def swap_priors(self, reader: Reader, study: int) -> Reply:
        self._priors.swap(reader, study)
        return self.refresh(reader, study)

    def drop_prior(self, reader: Reader, study: int, report: int) -> Reply:
        self._priors.drop(reader, study, report)
        return self.refresh(reader, study)

    def use_prior(self, reader: Reader, study: int, report: int) -> Reply:
        self._priors.use(reader, study, report)
        return self.refresh(reader, study)

    def delete_prior(self, reader: Reader, study: int, report: int) -> Reply:
        self._priors.delete(reader, study, report)
        return self.refresh(reader, study)

    def set_date(self, reader: Reader, study: int, date: datetime.date) -> Reply:
        self._amending.set_date(reader, study, date)
        return self.refresh(reader, study)

    def find_patients(self, reader: Reader, study: int, search: str) -> Reply:
        found = self._amending.find_patients(reader, study, checked(search, "search", 200))
        return {"panels": {"found-patients": render("found_patients", found=found, search=search)}}

    def merge(self, reader: Reader, study: int, other: int) -> Reply:
        self._amending.merge(reader, study, other)
        return self.refresh(reader, study)

    def keep_apart(self, reader: Reader, study: int, other: int) -> Reply:
        self._amending.keep_apart(reader, study, other)
        return self.refresh(reader, study)

    def split(self, reader: Reader, study: int) -> Reply:
        self._amending.split(reader, study)
        return self.refresh(reader, study)

    def remove_study(self, reader: Reader, study: int) -> Reply:
        self._amending.remove(reader, study)
        return {}
