"""The encoder and resampler of an imported checkpoint, which feed only its decoder."""

from collections.abc import Sequence

import torch
from torch import Tensor

from suremed.case import Radiograph
from suremed.model.bundle import Bundle
from suremed.model.encoder import Encoder
from suremed.model.preprocessing import squash
from suremed.model.resampler import Resampled, Resampler
from suremed.vocabulary import View


class DecoderVision:
    def __init__(self, bundle: Bundle) -> None:
        spec = bundle.manifest.decoder_vision
        if spec is None:
            raise ValueError("this bundle's decoder shares the image model")
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._encoder = Encoder(spec.encoder).to(self._device)
        self._resampler = Resampler(spec.resampler, self._encoder.width)
        bundle.restore("decoder_resampler", self._resampler.state_dict())
        self._resampler.to(self._device).eval()

    @torch.inference_mode()
    def resample(self, images: Sequence[Radiograph], views: Sequence[View]) -> Resampled:
        frontals = [image for image, view in zip(images, views, strict=True) if view.frontal]
        laterals = [image for image, view in zip(images, views, strict=True) if view is View.LATERAL]
        return self._resampler(self._tokens(frontals), self._tokens(laterals) if laterals else None)

    def _tokens(self, images: Sequence[Radiograph]) -> Tensor:
        squashed = torch.stack([squash(image.pixels, self._encoder.spec.working_size) for image in images])
        return self._encoder(squashed.to(self._device)).tokens.flatten(0, 1)[None]
