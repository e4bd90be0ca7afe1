"""Image-sentence similarity (Eq 12), by an open_clip model."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import open_clip
import torch
from PIL import Image, ImageOps
from torch import Tensor, nn
from torch.nn import functional

from suremed.domain.case import Radiograph
from suremed.domain.errors import SuremedError
from suremed.domain.result import PriorSentence
from suremed.domain.vocabulary import FINDINGS
from suremed.evidence.candidates import side_in
from suremed.evidence.specs import ScorerSpec
from suremed.vision.heads import REGIONS, film_regions, pool, square

_WIDTH = 32
_CONTEXT = 40


def similarity(image: Tensor, texts: Tensor) -> Tensor:
    """Eq 12: the cosine of v (..., width) with each t_k (sentences, width)."""
    return functional.normalize(image, dim=-1) @ functional.normalize(texts, dim=-1).T


class StudyImages(NamedTuple):
    """A study, in each form that some scorer reads."""

    tokens: Tensor
    """(frontal images, patches, width)."""
    logits: Tensor
    """(concepts,), calibrated."""
    images: Sequence[Radiograph]
    """The chest radiographs."""


class Scorer(Protocol):
    def embed_study(self, study: StudyImages) -> Tensor:
        """v."""

    def embed_sentences(self, sentences: Sequence[PriorSentence]) -> Tensor: ...


@torch.no_grad()
def score(scorer: Scorer, study: StudyImages, sentences: Sequence[PriorSentence]) -> list[float]:
    return similarity(scorer.embed_study(study), scorer.embed_sentences(sentences)).tolist()


class _OwnScorer(nn.Module):
    """An open_clip model trained with the bundle, whose image tower starts from the encoder's one pass.

    Its text tower reads each sentence behind a heading of what the parser found in it, which carries it
    over wording that the training reports never used.
    """

    def __init__(self, tower: nn.Module) -> None:
        super().__init__()
        self.clip = open_clip.CustomTextCLIP(
            embed_dim=_WIDTH,
            vision_cfg={"layers": 1, "width": 64, "image_size": 16, "patch_size": 16},  # replaced below
            text_cfg={"layers": 2, "width": _WIDTH, "heads": 4, "context_length": _CONTEXT},
            init_logit_scale=float(np.log(10)),
            init_logit_bias=0.0,
        )
        self.clip.visual = tower

    def embed_texts(self, texts: Sequence[str]) -> Tensor:
        return self.clip.encode_text(
            open_clip.tokenize(list(texts), _CONTEXT).to(self.clip.logit_scale.device)
        )


class TokenTower(nn.Module):
    """Reads each finding at each of the frontal's tokens, and sums its odds over each half of the film.

    The embedding is made of how the halves differ, and of the study's logits, which have seen the lateral.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.patches = nn.Linear(width, len(FINDINGS))
        self.amounts = nn.Linear(len(FINDINGS), _WIDTH)
        self.sides = nn.Linear(len(FINDINGS), _WIDTH, bias=False)

    def forward(self, study: tuple[Tensor, Tensor]) -> Tensor:
        """From tokens (batch, patches, width) and calibrated logits (batch, concepts)."""
        tokens, logits = study
        return self.embed(self.leanings(tokens), logits)

    def leanings(self, tokens: Tensor) -> Tensor:
        """(batch, findings): from 1 for a finding wholly on the right to -1 for one on the left."""
        patches = self.patches(square(tokens)).mT
        regional = pool(patches, film_regions(patches))
        return torch.tanh((regional[..., REGIONS.index("right")] - regional[..., REGIONS.index("left")]) / 2)

    def embed(self, leanings: Tensor, logits: Tensor) -> Tensor:
        return self.amounts(_centred(logits)) + self.sides(leanings)


class TokenScorer(_OwnScorer):
    def __init__(self, width: int) -> None:
        super().__init__(TokenTower(width))

    def embed_study(self, study: StudyImages) -> Tensor:
        return self.clip.encode_image((study.tokens, study.logits.expand(len(study.tokens), -1))).mean(0)

    def embed_sentences(self, sentences: Sequence[PriorSentence]) -> Tensor:
        return self.embed_texts([f"{heading(sentence)}: {sentence.text}" for sentence in sentences])


class LogitScorer(_OwnScorer):
    """It sees the 13 logits alone, and so cannot tell left from right."""

    def __init__(self) -> None:
        super().__init__(nn.Linear(len(FINDINGS), _WIDTH))

    def embed_study(self, study: StudyImages) -> Tensor:
        return self.clip.encode_image(_centred(study.logits))

    def embed_sentences(self, sentences: Sequence[PriorSentence]) -> Tensor:
        return self.embed_texts([f"{', '.join(s.findings)}: {s.text}" for s in sentences])


def heading(sentence: PriorSentence) -> str:
    """Such as "left Pleural Effusion, Cardiomegaly"."""
    return ", ".join(f"{side_in(sentence, finding) or ''} {finding}".strip() for finding in sentence.findings)


def _centred(logits: Tensor) -> Tensor:
    return (logits[..., : len(FINDINGS)] + 3) / 2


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
    def embed_study(self, study: StudyImages) -> Tensor:
        batch = [
            self._transform(Image.fromarray((image.pixels >> 8).astype(np.uint8))) for image in study.images
        ]
        return self._model.encode_image(torch.stack(batch).to(self._device), normalize=True).mean(0)

    def embed_sentences(self, sentences: Sequence[PriorSentence]) -> Tensor:
        return self._model.encode_text(self._tokenizer([s.text for s in sentences]).to(self._device))


def _cxr_repair_transform(image: Image.Image) -> Tensor:
    """CXR-RePaiR pads to 320 px with black, and normalises values that stay over 0-255."""
    padded = ImageOps.pad(image, (320, 320), Image.Resampling.LANCZOS, color=0)
    pixels = (torch.from_numpy(np.array(padded, np.float32)) - 101.48761) / 83.43944
    return functional.interpolate(pixels.expand(1, 3, -1, -1), (224, 224), mode="bicubic")[0]
