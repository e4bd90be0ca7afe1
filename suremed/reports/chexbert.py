"""CheXbert (Smit et al., 2020) as a `Labeller`. Commercial use of its weights needs Stanford's licence."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch
from torch import nn
from transformers import AutoTokenizer, BertConfig, BertModel, PreTrainedTokenizerBase

from suremed.domain.errors import InputError
from suremed.domain.vocabulary import FINDINGS, Finding, Status
from suremed.networks.base_models import locate, locate_file

_REPOSITORY, _FILE = "StanfordAIMI/RRG_scorers", "chexbert.pth"
_BASE_MODEL = "google-bert/bert-base-uncased"
_CLASSES = (None, Status.POSITIVE, Status.NEGATIVE, Status.UNCERTAIN)
_MAX_TOKENS = 512
_BATCH = 32


class CheXbert(nn.Module):
    """BERT with a four-way head for each finding, and a two-way head for "No Finding" that is not read."""

    def __init__(self, config: BertConfig, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__()
        self.tokenizer = tokenizer
        self.bert = BertModel(config)
        sizes = [len(_CLASSES)] * len(FINDINGS) + [2]
        self.linear_heads = nn.ModuleList(nn.Linear(config.hidden_size, size) for size in sizes)

    @classmethod
    def load(cls, checkpoint: Path | None = None, base: str | Path = _BASE_MODEL) -> Self:
        """Load a checkpoint in the published layout; None fetches the published one from the hub.

        `base` is the hub name or folder of the BERT whose configuration and vocabulary it uses.
        """
        checkpoint = checkpoint or locate_file(_REPOSITORY, _FILE)
        weights, folder = _read_weights(checkpoint), base if isinstance(base, Path) else locate(base)
        model = cls(BertConfig.from_pretrained(folder), AutoTokenizer.from_pretrained(folder))
        try:
            model.load_state_dict(weights, strict=True)
        except RuntimeError as error:
            details = " ".join(str(error).split())[:300]
            raise InputError(checkpoint, f"the weights do not fit CheXbert: {details}") from error
        return model.eval()

    @torch.inference_mode()
    def label(self, sentences: Sequence[str]) -> list[dict[Finding, Status]]:
        """For each sentence, the findings whose class is not blank."""
        labels = []
        for start in range(0, len(sentences), _BATCH):
            batch = [" ".join(sentence.split()) for sentence in sentences[start : start + _BATCH]]
            for classes in self(batch).argmax(-1).tolist():
                statuses = zip(FINDINGS, (_CLASSES[index] for index in classes), strict=True)
                labels.append({finding: status for finding, status in statuses if status})
        return labels

    def forward(self, sentences: list[str]) -> torch.Tensor:
        """Logits, (sentences, 13, 4), from the last hidden state of CLS rather than from the pooler."""
        tokens = self.tokenizer(
            sentences, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt"
        )
        summary = self.bert(**tokens.to(self.bert.device)).last_hidden_state[:, 0]
        return torch.stack([head(summary) for head in self.linear_heads[: len(FINDINGS)]], dim=1)


def _read_weights(checkpoint: Path) -> dict[str, torch.Tensor]:
    try:
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
    except OSError as error:
        raise InputError(checkpoint, error.strerror or "cannot be read") from error
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, ValueError) as error:
        raise InputError(checkpoint, "this is not a checkpoint that holds only tensors") from error
    if not isinstance(saved, dict) or "model_state_dict" not in saved:
        raise InputError(checkpoint, "this is not a CheXbert checkpoint: it has no model_state_dict")
    # Some releases of transformers saved position_ids, which is a constant and no weight.
    return {
        key.removeprefix("module."): tensor
        for key, tensor in saved["model_state_dict"].items()
        if not key.endswith("embeddings.position_ids")
    }
