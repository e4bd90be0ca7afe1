"""The paper's two stages: the resampler on frontal images alone, then LoRA with laterals, priors and TSL."""

import random
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from suremed.domain.observation import CONCEPTS, Concept
from suremed.domain.result import PriorSentence
from suremed.domain.vocabulary import Finding
from suremed.drafting.decoder import Decoder
from suremed.drafting.disease_prompts import DiseasePrompts
from suremed.drafting.prompt import KEY_LINE_END, KEY_SEPARATOR, DecoderText, Prompt
from suremed.drafting.writer import GreedyWriter, ReportVocabulary
from suremed.reports.labeller import label_report
from suremed.training.cache import Source
from suremed.training.finding_step import label_matrix, masked_bce
from suremed.training.precision import half_precision
from suremed.training.recipe import Recipe
from suremed.training.studies import Logits, TrainingStudy, draw_views, first_views
from suremed.training.targets import Target, Targets
from suremed.training.tsl import SentenceWeights, tsl_loss
from suremed.vision.finding_head import FindingHead
from suremed.vision.resampler import Projection, Resampled, Resampler

Evidence = Callable[[TrainingStudy, random.Random], list[PriorSentence]]
"""Gives the prior sentences that the filter keeps for a study."""

_WITH_INDICATION = 0.5
_PHRASE_TOKENS, _COMMON = 6, 4
_MOST_FOR_VOCABULARY = 20_000
_LENGTH_GROUPS = 3
_PUSHES = (0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0)
_MOST_FOR_PUSH = 500


class DecoderParts(nn.Module):
    """The modules that stages 1 and 2 pass through."""

    def __init__(
        self,
        recipe: Recipe,
        resampler: Resampler,
        head: FindingHead,
        assessed: Sequence[Concept],
        logits: Mapping[tuple[str, str], Logits],
    ) -> None:
        super().__init__()
        self.resampler, self.head, self._logits = resampler, head, logits
        self.text = DecoderText(recipe.decoder)
        self.decoder = Decoder.for_training(recipe.decoder, resampler.queries.device)
        words = self.decoder.words.detach()
        self.projection = Projection(recipe.resampler, resampler.queries.shape[1], words.shape[1])
        self.prompts: DiseasePrompts | None = None
        if recipe.decoder.disease_prompts:  # they start as the concepts' names, and Z no louder than a word
            carried = assessed[: recipe.resampler.queries]
            self.prompts = DiseasePrompts(len(carried), words.shape[1])
            for row, concept in enumerate(carried):
                self.prompts.columns[row] = CONCEPTS.index(concept)
                self.prompts.names.data[row] = words[self.text.phrase_ids(concept.lower())].mean(0)
            self.projection.get_parameter("fusion.1.weight").data.fill_(words.std())

    def visual_tokens(self, studies: Sequence[TrainingStudy], resampled: Resampled) -> Tensor:
        visual = self.projection(resampled)
        if not self.prompts:
            return visual
        columns = zip(*(self._logits[study.key] for study in studies), strict=True)
        return self.prompts(visual, *(torch.stack(column).to(visual.device) for column in columns))


class _Sample(NamedTuple):
    prompt: Prompt
    ids: list[int]
    weights: list[float]


def report_vocabulary(
    text: DecoderText, reports: Sequence[Sequence[Target]], key_line: bool
) -> ReportVocabulary:
    """The tokens of the training targets, and their common runs, from which decoding guesses ahead."""
    ids = {text.end}
    counts: Counter[tuple[int, ...]] = Counter()
    for report in reports[:_MOST_FOR_VOCABULARY]:
        run = [token for piece, _ in _pieces(text, report, key_line) for token in piece]
        ids.update(run)
        padded = [-1] * (_PHRASE_TOKENS - 1) + run
        counts.update(tuple(padded[at : at + _PHRASE_TOKENS]) for at in range(len(run)))
    rows = [(*phrase, count) for phrase, count in counts.most_common() if count >= _COMMON]
    return ReportVocabulary(
        torch.tensor(sorted(ids)), torch.tensor(rows, dtype=torch.int32).view(-1, _PHRASE_TOKENS + 1)
    )


def _pieces(
    text: DecoderText, report: Sequence[Target], key_line: bool
) -> list[tuple[list[int], frozenset[Finding]]]:
    """A report's tokens in order, in pieces, each with the findings that decide its weight."""
    listed = [(text.phrase_ids(line.key + KEY_SEPARATOR), line.findings) for line in report if line.key]
    return [
        *([*listed, (text.ids(KEY_LINE_END)[-1:], frozenset())] if key_line else []),
        *((text.phrase_ids(line.text), line.findings) for line in report),
        ([text.end], frozenset()),
    ]


@torch.inference_mode()
def choose_key_push(
    parts: DecoderParts, vocabulary: ReportVocabulary, val: Sequence[TrainingStudy], tokens: Source
) -> float:
    """The push whose key lines have the best micro F1 on `val`, with no priors and no indication."""
    val, prompt = val[:_MOST_FOR_PUSH], parts.text.prompt("", ())
    visuals = [parts.visual_tokens([s], first_views([s]).read(parts.resampler, tokens))[0] for s in val]
    truths = [{finding for finding, present in s.example.labels.items() if present} for s in val]

    def f1(push: float) -> float:
        spec = parts.decoder.spec.model_copy(update={"key_push": push})
        writer = GreedyWriter(spec, parts.text, parts.decoder, vocabulary)
        listed = [label_report(writer.key_line(prompt, visual)).present for visual in visuals]
        right = sum(len(said & truth) for said, truth in zip(listed, truths, strict=True))
        return 2 * right / max(1, sum(map(len, listed + truths)))

    return max(_PUSHES, key=f1)


class DecoderObjective(nn.Module):
    """The loss of either stage. Stage 1 has no `evidence`, and so no priors, laterals or token weights.

    With a `vocabulary`, the output layer is cut to it, which is most of a small decoder's cost. Where the
    resampler is trained too, the finding loss keeps its queries on the findings.
    """

    def __init__(
        self,
        recipe: Recipe,
        parts: DecoderParts,
        studies: Sequence[TrainingStudy],
        tokens: Source,
        targets: Targets,
        vocabulary: ReportVocabulary | None,
        evidence: Evidence | None,
    ) -> None:
        super().__init__()
        self.recipe, self.tokens, self.targets, self.evidence = recipe, tokens, targets, evidence
        self.parts, self.vocabulary = parts, vocabulary
        frequency = Counter(finding for study in studies for finding in targets.present(study.example))
        self.sentence_weights = SentenceWeights(recipe.tsl, frequency, len(studies))
        self.gamma = recipe.tsl.gamma if evidence and recipe.tsl.enabled else 0.0

    def forward(self, batch: Sequence[tuple[TrainingStudy, random.Random]]) -> Tensor:
        self.parts.resampler.train(self.training and not self.recipe.hold_resampler)
        views = draw_views(batch, self.recipe.lateral_dropout if self.evidence else 1.0)
        samples = [self._sample(*item) for item in batch]
        with half_precision(self.parts.resampler.queries.device):
            resampled = views.read(self.parts.resampler, self.tokens)
            loss = self._report_loss(
                samples, self.parts.visual_tokens([study for study, _ in batch], resampled)
            )
        if not self.recipe.hold_resampler:
            labels = label_matrix([study.example for study, _ in batch]).to(loss.device)
            with half_precision(loss.device):
                loss = loss + masked_bce(self.parts.head(resampled).present.float(), labels)
        return loss

    def _report_loss(self, samples: Sequence[_Sample], visual: Tensor) -> Tensor:
        inputs = [
            s.prompt.embedded(self.parts.decoder.words, z, s.ids)
            for s, z in zip(samples, visual, strict=True)
        ]
        hidden = self._hidden_states(inputs)
        states = [
            row[len(x) - len(s.ids) - 1 : len(x) - 1]
            for row, x, s in zip(hidden, inputs, samples, strict=True)
        ]
        ids = torch.tensor([token for sample in samples for token in sample.ids], device=visual.device)
        weights = torch.tensor(
            [weight for sample in samples for weight in sample.weights], device=visual.device
        )
        losses, lengths = self._token_losses(torch.cat(states), ids), [len(sample.ids) for sample in samples]
        reports = zip(losses.split(lengths), weights.split(lengths), strict=True)
        return torch.stack([tsl_loss(*report, self.gamma) for report in reports]).mean()

    def _hidden_states(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Similar lengths run together. Padding comes last and attention is causal, so no mask is needed."""
        rows: dict[int, Tensor] = {}
        for group in torch.tensor([len(x) for x in inputs]).argsort().chunk(_LENGTH_GROUPS):
            padded = pad_sequence([inputs[index] for index in group], batch_first=True)
            output = self.parts.decoder.model.base_model(inputs_embeds=padded, use_cache=False)
            rows.update(zip(group.tolist(), output.last_hidden_state, strict=True))
        return [rows[index] for index in range(len(inputs))]

    def _token_losses(self, states: Tensor, ids: Tensor) -> Tensor:
        output = self.parts.decoder.model.get_output_embeddings()
        if self.vocabulary is None:
            return functional.cross_entropy(output(states).float(), ids, reduction="none")
        known = self.vocabulary.ids.to(ids.device)
        logits = functional.linear(
            states, output.weight[known], None if output.bias is None else output.bias[known]
        )
        place = torch.searchsorted(known, ids).clamp_max(len(known) - 1)
        return functional.cross_entropy(logits.float(), place, reduction="none") * (known[place] == ids)

    def _sample(self, study: TrainingStudy, rng: random.Random) -> _Sample:
        text, example = self.parts.text, study.example
        evidence = self.evidence(study, rng) if self.evidence else []
        indication = (
            re.sub(r"\S*(XXXX|___)\S*", "", example.indication) if rng.random() < _WITH_INDICATION else ""
        )
        pieces = _pieces(text, self.targets.of(example, bool(evidence)), self.recipe.decoder.key_line)
        tokens = [(token, self.sentence_weights(findings)) for ids, findings in pieces for token in ids]
        ids, weights = zip(*tokens[: self.recipe.max_report_tokens], strict=True)
        return _Sample(text.prompt(indication, evidence), list(ids), list(weights))
