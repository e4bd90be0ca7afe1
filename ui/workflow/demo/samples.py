"""Fictional signed reports, for the pages that would otherwise start empty."""

import tempfile
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from suremed.domain.case import Case, Prior
from ui.settings import Settings
from ui.workflow.access import Reader
from ui.workflow.demo.patients import DemoPatients
from ui.workflow.shared_pipeline import LoadPipeline, SharedPipeline

READER = Reader("Fictional reader")
_PRIORS_EACH = 3


class _Signing(Protocol):
    def replay(
        self, reader: Reader, case: Case, findings: str, impression: str, *, patient_id: str, study_key: str
    ) -> int: ...


_Workspace = TypeVar("_Workspace", bound=_Signing)


class Samples(Generic[_Workspace]):
    """They live in a throwaway data folder of their own. The drafts and scores are the model's real ones."""

    def __init__(
        self,
        settings: Settings,
        model: SharedPipeline,
        open_workspace: Callable[[Settings, LoadPipeline], AbstractContextManager[_Workspace]],
    ) -> None:
        self._settings, self._model, self._open_workspace = settings, model, open_workspace
        self._built: dict[str, _Workspace] = {}
        self._open = ExitStack()
        self._lock = threading.Lock()

    def workspace(self) -> _Workspace:
        """Made when first asked for, and again for each new bundle."""
        bundle = self._model.get().bundle_hash
        with self._lock:
            if bundle not in self._built:
                self._built[bundle] = self._build()
            return self._built[bundle]

    def close(self) -> None:
        self._open.close()

    def _build(self) -> _Workspace:
        folder = Path(self._open.enter_context(tempfile.TemporaryDirectory(prefix="suremed-samples-")))
        opening = self._open_workspace(self._settings.detached(folder), lambda _: self._model.get())
        workspace = self._open.enter_context(opening)
        patients = DemoPatients(self._settings.films_dir)
        priors = patients.priors()
        for number, (images, findings, impression) in enumerate(patients.reported()):
            for turn in range(number, number + _PRIORS_EACH):
                case, name = Case(images, [Prior(priors[turn % len(priors)])]), f"FICTIONAL-{number}-{turn}"
                workspace.replay(READER, case, findings, impression, patient_id=name, study_key=name)
        return workspace
