"""The paper's two stages: the resampler on frontal images alone, then LoRA with laterals, priors and TSL."""

import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from suremed.drafting.decoder import Decoder, Prompt, ReportVocabulary
from suremed.result import PriorSentence
from suremed.training.cache import Source
from suremed.training.finding_step import label_matrix, masked_bce
from suremed.training.precision import half_precision
from suremed.training.recipe import Recipe
from suremed.training.studies import TrainingStudy, draw_views
from suremed.training.targets import Target, Targets
from suremed.training.tsl import SentenceWeights, tsl_loss
from suremed.vision.finding_head import FindingHead
from suremed.vision.resampler import Projection, Resampler

Evidence = Callable[[TrainingStudy, random.Random], list[PriorSentence]]
"""Gives the prior sentences that the filter keeps for a study."""

_WITH_INDICATION = 0.5
_COMMON = 4
_MOST_FOR_VOCABULARY = 20_000
_LENGTH_GROUPS = 3
_FED = -1.0
"""In place of a weight, marks a token that is fed to the decoder and not learnt."""


class Drafting(NamedTuple):
    """The modules that stages 1 and 2 pass through."""

    resampler: Resampler
    head: FindingHead
    projection: Projection
    decoder: Decoder


class _Sample(NamedTuple):
    prompt: Prompt
    ids: list[int]
    weights: list[float]


def report_vocabulary(
    decoder: Decoder, targets: Targets, studies: Sequence[TrainingStudy]
) -> ReportVocabulary:
    """The tokens of the training targets, and the common runs of four from which decoding guesses ahead."""
    rng, ids = random.Random(0), {decoder.end}
    counts: Counter[tuple[int, ...]] = Counter()
    for study in studies[:_MOST_FOR_VOCABULARY]:
        lines = (
            targets.planned(study.example, rng) if decoder.spec.planned else targets.free(study.example, True)
        )
        pieces = _pieces(decoder, lines)
        ids.update(token for piece, line in pieces if line for token in piece)
        run = [token for piece, _ in pieces for token in piece]
        counts.update(zip(run, run[1:], run[2:], run[3:], strict=False))
    rows = [(*phrase, count) for phrase, count in counts.most_common() if count >= _COMMON]
    return ReportVocabulary(torch.tensor(sorted(ids)), torch.tensor(rows, dtype=torch.int32).view(-1, 5))


def _pieces(decoder: Decoder, lines: Sequence[Target]) -> list[tuple[list[int], Target | None]]:
    """A report's tokens in order. A piece with no target is a cue."""
    pieces: list[tuple[list[int], Target | None]] = []
    for line in lines:
        pieces += [(decoder.cue_ids(line.cue), None)] if line.cue else []
        pieces.append((decoder.sentence_ids(line.text), line))
    return pieces


class DecoderObjective(nn.Module):
    """The loss of either stage. Stage 1 has no `evidence`, and so no priors, laterals or token weights.

    With a `vocabulary`, the output layer is cut to it, which is most of a small decoder's cost. Where the
    resampler is trained too, the finding loss keeps its queries on the findings.
    """

    def __init__(
        self,
        recipe: Recipe,
        modules: Drafting,
        studies: Sequence[TrainingStudy],
        tokens: Source,
        targets: Targets,
        vocabulary: ReportVocabulary | None,
        evidence: Evidence | None,
    ) -> None:
        super().__init__()
        self.recipe, self.tokens, self.targets, self.evidence = recipe, tokens, targets, evidence
        self.resampler, self.head, self.projection, self.decoder = modules
        self.vocabulary = vocabulary
        frequency = Counter(finding for study in studies for finding in targets.present(study.example))
        self.sentence_weights = SentenceWeights(recipe.tsl, frequency, len(studies))
        self.gamma = recipe.tsl.gamma if evidence and recipe.tsl.enabled else 0.0

    def forward(self, batch: Sequence[tuple[TrainingStudy, random.Random]]) -> Tensor:
        self.resampler.train(self.training and not self.recipe.hold_resampler)
        views = draw_views(batch, self.recipe.lateral_dropout if self.evidence else 1.0)
        samples = [self._sample(*item) for item in batch]
        with half_precision(self.resampler.queries.device):
            resampled = views.read(self.resampler, self.tokens)
            loss = self._report_loss(samples, self.projection(resampled))
        if not self.recipe.hold_resampler:
            labels = label_matrix([study.example for study, _ in batch]).to(loss.device)
            with half_precision(loss.device):
                loss = loss + masked_bce(self.head(resampled).present.float(), labels)
        return loss

    def _report_loss(self, samples: Sequence[_Sample], visual: Tensor) -> Tensor:
        inputs = [self.decoder.embed(s.prompt, z, s.ids) for s, z in zip(samples, visual, strict=True)]
        hidden = self._hidden_states(inputs)
        states = [
            row[len(x) - len(s.ids) - 1 : len(x) - 1]
            for row, x, s in zip(hidden, inputs, samples, strict=True)
        ]
        ids = torch.tensor([token for sample in samples for token in sample.ids], device=visual.device)
        weights = torch.tensor(
            [weight for sample in samples for weight in sample.weights], device=visual.device
        )
        learnt = weights != _FED
        losses = self._token_losses(torch.cat(states)[learnt], ids[learnt])
        lengths = [len(sample.weights) - sample.weights.count(_FED) for sample in samples]
        reports = zip(losses.split(lengths), weights[learnt].split(lengths), strict=True)
        return torch.stack([tsl_loss(*report, self.gamma) for report in reports]).mean()

    def _hidden_states(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Similar lengths run together. Padding comes last and attention is causal, so no mask is needed."""
        rows: dict[int, Tensor] = {}
        for group in torch.tensor([len(x) for x in inputs]).argsort().chunk(_LENGTH_GROUPS):
            padded = pad_sequence([inputs[index] for index in group], batch_first=True)
            output = self.decoder.model.base_model(inputs_embeds=padded, use_cache=False)
            rows.update(zip(group.tolist(), output.last_hidden_state, strict=True))
        return [rows[index] for index in range(len(inputs))]

    def _token_losses(self, states: Tensor, ids: Tensor) -> Tensor:
        output = self.decoder.model.get_output_embeddings()
        if self.vocabulary is None:
            return functional.cross_entropy(output(states).float(), ids, reduction="none")
        known = self.vocabulary.ids.to(ids.device)
        logits = functional.linear(
            states, output.weight[known], None if output.bias is None else output.bias[known]
        )
        place = torch.searchsorted(known, ids).clamp_max(len(known) - 1)
        return functional.cross_entropy(logits.float(), place, reduction="none") * (known[place] == ids)

    def _sample(self, study: TrainingStudy, rng: random.Random) -> _Sample:
        decoder, example = self.decoder, study.example
        evidence = self.evidence(study, rng) if self.evidence else []
        indication = (
            re.sub(r"\S*(XXXX|___)\S*", "", example.indication) if rng.random() < _WITH_INDICATION else ""
        )
        if decoder.spec.planned:
            pieces = _pieces(decoder, self.targets.planned(example, rng))
        else:
            lines = self.targets.free(example, may_compare=bool(evidence))
            lines.sort(key=lambda line: self.recipe.findings_first and not line.findings)
            pieces = [*_pieces(decoder, lines), ([decoder.end], Target("", frozenset()))]
        tokens = [
            (token, self.sentence_weights(line.findings) if line else _FED)
            for ids, line in pieces
            for token in ids
        ][: self.recipe.max_report_tokens]
        return _Sample(decoder.prompt(indication, evidence), [t for t, _ in tokens], [w for _, w in tokens])
