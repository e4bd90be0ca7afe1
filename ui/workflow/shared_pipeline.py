"""The one pipeline that all readers share, loaded when it is first needed."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from storage.images import ImageStore
from suremed.domain.errors import SuremedError
from ui.settings import Settings

if TYPE_CHECKING:  # Its import would bring in torch.
    from suremed.pipeline import Pipeline

LoadPipeline = Callable[[ImageStore], "Pipeline"]


class ModelState(NamedTuple):
    ready: bool
    error: str | None


class Setup(NamedTuple):
    """What, besides a study's own inputs, decides its draft."""

    bundle: str
    drafters: tuple[str, ...]
    """The default first."""

    @classmethod
    def of(cls, pipeline: "Pipeline") -> Self:
        return cls(pipeline.bundle_hash, pipeline.drafters)

    @property
    def key(self) -> str:
        return f"{self.bundle} {self.drafters[0]}"


class SharedPipeline:
    """Follows `Settings.active_bundle`, so that a promoted bundle is used without a restart."""

    def __init__(self, settings: Settings, features: ImageStore, load: LoadPipeline | None) -> None:
        self._settings = settings
        self._features = features
        self._load = load or self._load_bundle
        self._lock = threading.Lock()
        self._loaded: tuple[Path, Pipeline] | None = None
        self._error: str | None = None

    @property
    def state(self) -> ModelState:
        return ModelState(self._loaded is not None, self._error)

    @property
    def setup(self) -> Setup | None:
        """None until the model has loaded."""
        loaded = self._loaded
        return Setup.of(loaded[1]) if loaded else None

    def get(self) -> "Pipeline":
        with self._lock:
            try:
                bundle = self._settings.active_bundle()
                if self._loaded is None or self._loaded[0] != bundle:
                    self._loaded = None  # Two models at once might not fit in memory.
                    self._loaded = bundle, self._load(self._features)
            except Exception as error:
                expected = isinstance(error, SuremedError)
                self._error = str(error) if expected else f"The model did not load: {error!r}"
                raise
            self._error = None
            return self._loaded[1]

    def _load_bundle(self, features: ImageStore) -> "Pipeline":
        from suremed.pipeline import Pipeline

        settings = self._settings
        pipeline = Pipeline.load(settings.active_bundle(), drafters=settings.drafters, features=features)
        pipeline.warm_up()
        return pipeline
