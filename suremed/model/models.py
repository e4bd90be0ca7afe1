"""A bundle's models in memory. The scorer and the decoder load when first needed."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
import transformers
from torch import Tensor

from suremed.case import Radiograph
from suremed.model.bundle import Bundle
from suremed.model.drafter import Drafter
from suremed.model.image_model import FeatureStore, ImageModel
from suremed.reports.labeller import load_labeller
from suremed.result import PriorSentence

if TYPE_CHECKING:
    from suremed.evidence.scorer import Scorer


class Models:
    def __init__(self, bundle: Bundle, reference: bool, features: FeatureStore | None) -> None:
        transformers.logging.disable_progress_bar()
        self.bundle, self._reference = bundle, reference
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.labeller = load_labeller(bundle.manifest.labeller)
        self.images = ImageModel(bundle, self._device, features, reference)
        self._scorer: Scorer | None = None
        self._drafter: Drafter | None = None
        self._loading = threading.Lock()

    def drafter(self) -> Drafter:
        with self._loading:
            if self._drafter is None:
                self._drafter = Drafter(self.bundle, self.labeller, self._device, self._reference)
            return self._drafter

    def scorer(self) -> "Scorer":
        from suremed.evidence.scorer import BundleScorer, PublishedScorer  # open_clip is slow to import

        with self._loading:
            if self._scorer is None and self.bundle.manifest.scorer.model:
                self._scorer = PublishedScorer(self.bundle.manifest.scorer, self._device)
            elif self._scorer is None:
                own = BundleScorer()
                self.bundle.restore("scorer", own.state_dict())
                self._scorer = own.eval()
            return self._scorer

    @torch.inference_mode()
    def similarities(
        self, logits: Tensor, images: Sequence[Radiograph], sentences: Sequence[PriorSentence]
    ) -> list[float]:
        from suremed.evidence.scorer import score

        return score(self.scorer(), self.scorer().embed_study(logits, images), sentences)
