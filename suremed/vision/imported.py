"""The encoder and resampler of an imported checkpoint, which feed only its decoder."""

from collections.abc import Sequence

import torch
from torch import Tensor

from suremed.domain.case import Radiograph
from suremed.domain.vocabulary import View
from suremed.vision.encoder import Encoder
from suremed.vision.preprocessing import squash
from suremed.vision.resampler import Resampled, Resampler


class ImportedVision:
    def __init__(self, encoder: Encoder, resampler: Resampler) -> None:
        self._encoder, self._resampler = encoder, resampler

    @torch.inference_mode()
    def resample(self, images: Sequence[tuple[Radiograph, View]]) -> Resampled:
        frontals = [image for image, view in images if view.frontal]
        laterals = [image for image, view in images if view is View.LATERAL]
        return self._resampler(self._tokens(frontals), self._tokens(laterals) if laterals else None)

    def _tokens(self, images: Sequence[Radiograph]) -> Tensor:
        squashed = torch.stack([squash(image.pixels, self._encoder.spec.working_size) for image in images])
        return self._encoder(squashed.to(self._encoder.mean.device)).tokens.flatten(0, 1)[None]
