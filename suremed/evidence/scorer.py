"""Image-sentence similarity (Eq 12), by an open_clip model."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import open_clip
import torch
from PIL import Image, ImageOps
from torch import Tensor, nn
from torch.nn import functional

from suremed.case import Radiograph
from suremed.errors import SuremedError
from suremed.model.manifest import ScorerSpec
from suremed.result import PriorSentence
from suremed.vocabulary import FINDINGS, Finding

_WIDTH = 32
_CONTEXT = 40


def similarity(image: Tensor, texts: Tensor) -> Tensor:
    """Eq 12: the cosine of v (..., width) with each t_k (sentences, width)."""
    return functional.normalize(image, dim=-1) @ functional.normalize(texts, dim=-1).T


class Scorer(Protocol):
    def embed_study(self, logits: Tensor, images: Sequence[Radiograph]) -> Tensor:
        """v, from the study's calibrated finding logits or from its chest images."""

    def embed_sentences(self, sentences: Sequence[PriorSentence]) -> Tensor: ...


@torch.no_grad()
def score(scorer: Scorer, study: Tensor, sentences: Sequence[PriorSentence]) -> list[float]:
    return similarity(study, scorer.embed_sentences(sentences)).tolist()


class BundleScorer(nn.Module):
    """An open_clip model trained with the bundle.

    Its image tower is the frozen encoder and disease queries, then one linear layer, so scoring costs no
    further pass over the pixels. Its text tower reads each sentence behind the names of its findings,
    which carries it over wording that the training reports never used.
    """

    def __init__(self) -> None:
        super().__init__()
        self.clip = open_clip.CustomTextCLIP(
            embed_dim=_WIDTH,
            vision_cfg={"layers": 1, "width": 64, "image_size": 16, "patch_size": 16},  # replaced below
            text_cfg={"layers": 2, "width": _WIDTH, "heads": 4, "context_length": _CONTEXT},
            init_logit_scale=float(np.log(10)),
            init_logit_bias=0.0,
        )
        self.clip.visual = nn.Linear(len(FINDINGS), _WIDTH)

    def embed_study(self, logits: Tensor, images: Sequence[Radiograph] = ()) -> Tensor:
        return self.clip.encode_image((logits.to(self.clip.logit_scale.device) + 3) / 2)

    def embed_sentences(self, sentences: Sequence[PriorSentence]) -> Tensor:
        return self.embed_texts([(sentence.findings, sentence.text) for sentence in sentences])

    def embed_texts(self, texts: Sequence[tuple[Sequence[Finding], str]]) -> Tensor:
        tokens = open_clip.tokenize([f"{', '.join(findings)}: {text}" for findings, text in texts], _CONTEXT)
        return self.clip.encode_text(tokens.to(self.clip.logit_scale.device))


class PublishedScorer:
    """Any pretrained open_clip model, such as CXR-RePaiR's or BiomedCLIP. A study is its images' mean."""

    def __init__(self, spec: ScorerSpec, device: torch.device) -> None:
        try:
            model, _, transform = open_clip.create_model_and_transforms(
                spec.model, spec.weights, device=device, require_pretrained=True
            )
            self._tokenizer = open_clip.get_tokenizer(spec.model)
        except (OSError, RuntimeError, ValueError) as error:
            raise SuremedError(
                f"The filter's scorer {spec.model} ({spec.weights or 'no weights file named'}) could not be "
                "loaded. Name a downloaded file as `scorer.weights`, or a folder as `local-dir:FOLDER`."
            ) from error
        self._model, self._device = model.eval(), device
        self._transform = _cxr_repair_transform if spec.preprocessing == "cxr-repair" else transform

    @torch.no_grad()
    def embed_study(self, logits: Tensor, images: Sequence[Radiograph]) -> Tensor:
        batch = [self._transform(Image.fromarray((image.pixels >> 8).astype(np.uint8))) for image in images]
        return self._model.encode_image(torch.stack(batch).to(self._device), normalize=True).mean(0)

    def embed_sentences(self, sentences: Sequence[PriorSentence]) -> Tensor:
        return self._model.encode_text(self._tokenizer([s.text for s in sentences]).to(self._device))


def _cxr_repair_transform(image: Image.Image) -> Tensor:
    """CXR-RePaiR pads to 320 px with black, and normalises values that stay over 0-255."""
    padded = ImageOps.pad(image, (320, 320), Image.Resampling.LANCZOS, color=0)
    pixels = (torch.from_numpy(np.array(padded, np.float32)) - 101.48761) / 83.43944
    return functional.interpolate(pixels.expand(1, 3, -1, -1), (224, 224), mode="bicubic")[0]
