"""The paper's two stages: the resampler on frontal images alone, then LoRA with laterals, priors and TSL."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from suremed.domain.observation import CONCEPTS
from suremed.domain.vocabulary import Finding
from suremed.drafting.decoder import Decoder
from suremed.drafting.disease_prompts import PROMPTS, DiseasePrompts
from suremed.drafting.prompt import KEY_LINE_END, KEY_SEPARATOR, DecoderText, Prompt
from suremed.drafting.writer import GreedyWriter, ReportVocabulary
from suremed.networks.lora import lora_weights, merge_lora
from suremed.reports.labeller import label_report
from suremed.training.context import Training
from suremed.training.filtering import TrainingFilter
from suremed.training.finding_step import finding_modules, masked_bce
from suremed.training.precision import half_precision
from suremed.training.studies import TrainingStudy, draw_views, first_views, label_matrix
from suremed.training.targets import CleanTargets, Target, Targets
from suremed.training.tsl import SentenceWeights, tsl_loss
from suremed.training.workspace import Parts, halved
from suremed.vision.resampler import Projection, Resampled

_WITH_INDICATION = 0.5
_MASKED = re.compile(r"\S*(XXXX|___)\S*")
_PHRASE_TOKENS, _COMMON = 6, 4
_MOST_FOR_VOCABULARY = 20_000
_LENGTH_GROUPS = 3
_PUSHES = (0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0)
_MOST_FOR_PUSH = 500


class Stages:
    """Stages 1 and 2, on an image model that is already calibrated."""

    def __init__(self, training: Training, evidence: TrainingFilter) -> None:
        self.training, self.evidence, manifest = training, evidence, evidence.manifest
        self.assessed = [concept for concept, found in manifest.concepts.items() if found.assessed]
        self.targets = Targets(training.labeller)
        if training.recipe.clean_targets:
            reports = [study.example for study in training.corpus.reports]
            self.targets = CleanTargets(training.labeller, manifest.concepts, reports)

    def fit(self, key: str, parts: Parts, last: bool) -> Parts:
        """Only the `last` stage trains LoRA, and has laterals, priors and token weights."""
        recipe, studies = self.training.recipe, self.training.corpus.reports
        modules = _Modules(self, parts)
        for module in (modules.resampler, modules.head):
            module.requires_grad_(not recipe.hold_resampler)
        for weight in lora_weights(modules.decoder).values():
            weight.requires_grad_(last)
        objective = DecoderObjective(self, modules, last)
        abnormal = [study for study in studies if self.targets.present(study.example)]
        items = studies + abnormal * (recipe.abnormal_repeats - 1)
        schedule = recipe.stage2 if last else recipe.stage1
        self.training.workspace.fit(key, objective, items, schedule, shard=modules.decoder.blocks())
        result = {part: halved(module.state_dict()) for part, module in modules.stored().items()}
        if last:
            result["decoder"] = halved(lora_weights(modules.decoder))
        return result | ({"vocabulary": objective.vocabulary._asdict()} if objective.vocabulary else {})

    def key_push(self, parts: Parts) -> float:
        """The push whose key lines have the best micro F1 on `val`, with no priors and no indication."""
        corpus, features = self.training.corpus, self.training.features
        modules = _Modules(self, parts).to(self.training.workspace.device).eval()
        for name, weight in lora_weights(modules.decoder).items():
            weight.data.copy_(parts["decoder"][name])
        merge_lora(modules.decoder)
        val = [s for s in corpus.labelled("val") if s.example.source == corpus.home][:_MOST_FOR_PUSH]
        prompt, vocabulary = modules.text.prompt("", ()), ReportVocabulary(**parts["vocabulary"])
        truths = [{finding for finding, present in s.example.labels.items() if present} for s in val]

        def f1(push: float) -> float:
            spec = modules.decoder.spec.model_copy(update={"key_push": push})
            writer = GreedyWriter(spec, modules.text, modules.decoder, vocabulary)
            listed = [label_report(writer.key_line(prompt, visual[0])).present for visual in visuals]
            right = sum(len(said & truth) for said, truth in zip(listed, truths, strict=True))
            return 2 * right / max(1, sum(map(len, listed + truths)))

        with torch.inference_mode():
            visuals = [modules.visual([s], modules.resampler(*first_views([s], features))) for s in val]
            return max(_PUSHES, key=f1)


class _Modules(nn.Module):
    """Those that stages 1 and 2 pass through, with such weights as `parts` already has."""

    def __init__(self, stages: Stages, parts: Parts) -> None:
        super().__init__()
        recipe, self._logits = stages.training.recipe, stages.evidence.logits
        self.resampler, self.head = finding_modules(stages.training)
        self.text = DecoderText(recipe.decoder)
        self.decoder = Decoder.for_training(recipe.decoder, stages.training.workspace.device)
        words = self.decoder.words.detach()
        self.projection = Projection(recipe.resampler, stages.training.encoder.width, words.shape[1])
        self.prompts: DiseasePrompts | None = None
        if recipe.decoder.disease_prompts:  # they start as the concepts' names, and Z no louder than a word
            carried = stages.assessed[: recipe.resampler.queries]
            self.prompts = DiseasePrompts(len(carried), words.shape[1])
            for row, concept in enumerate(carried):
                self.prompts.columns[row] = CONCEPTS.index(concept)
                self.prompts.names.data[row] = words[self.text.phrase_ids(concept.lower())].mean(0)
            self.projection.get_parameter("fusion.1.weight").data.fill_(words.std())
        for part, module in self.stored().items():
            if part in parts:
                module.load_state_dict(parts[part])

    def stored(self) -> dict[str, nn.Module]:
        """By the name of their part in a bundle."""
        always = {"resampler": self.resampler, "findings": self.head, "projection": self.projection}
        return {**always, PROMPTS: self.prompts} if self.prompts else always

    def visual(self, studies: Sequence[TrainingStudy], resampled: Resampled) -> Tensor:
        visual = self.projection(resampled)
        if not self.prompts:
            return visual
        columns = zip(*(self._logits[study.key] for study in studies), strict=True)
        return self.prompts(visual, *(torch.stack(column).to(visual.device) for column in columns))


class _Sample(NamedTuple):
    prompt: Prompt
    ids: list[int]
    weights: list[float]


def _vocabulary(text: DecoderText, reports: Sequence[Sequence[Target]], key_line: bool) -> ReportVocabulary:
    """The tokens of the training targets, and their common runs, from which decoding guesses ahead."""
    ids = {text.end}
    counts: Counter[tuple[int, ...]] = Counter()
    for report in reports:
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


class DecoderObjective(nn.Module):
    """The loss of either stage. Stage 1 has no priors, laterals or token weights.

    A greedy decoder's output layer, which is most of a small one's cost, is cut to its vocabulary. Where the
    resampler is trained too, the finding loss keeps its queries on the findings.
    """

    def __init__(self, stages: Stages, parts: _Modules, last: bool) -> None:
        super().__init__()
        recipe, studies, targets = stages.training.recipe, stages.training.corpus.reports, stages.targets
        self.recipe, self.features, self.targets = recipe, stages.training.features, targets
        self.parts, self.evidence = parts, stages.evidence if last else None
        self.vocabulary = None
        if recipe.decoder.greedy:
            reports = [targets.of(s.example, may_compare=True) for s in studies[:_MOST_FOR_VOCABULARY]]
            self.vocabulary = _vocabulary(parts.text, reports, recipe.decoder.key_line)
        frequency = Counter(finding for study in studies for finding in targets.present(study.example))
        self.sentence_weights = SentenceWeights(recipe.tsl, frequency, len(studies))
        self.gamma = recipe.tsl.gamma if last and recipe.tsl.enabled else 0.0

    def forward(self, batch: Sequence[tuple[TrainingStudy, random.Random]]) -> Tensor:
        self.parts.resampler.train(self.training and not self.recipe.hold_resampler)
        studies = [study for study, _ in batch]
        views = draw_views(batch, self.features, self.recipe.lateral_dropout if self.evidence else 1.0)
        samples = [self._sample(*item) for item in batch]
        with half_precision(views.frontal.device):
            resampled = self.parts.resampler(*views)
            loss = self._report_loss(samples, self.parts.visual(studies, resampled))
            if not self.recipe.hold_resampler:
                labels = label_matrix([study.example for study in studies]).to(loss.device)
                loss = loss + masked_bce(self.parts.head(resampled), labels)
        return loss

    def _report_loss(self, samples: Sequence[_Sample], visual: Tensor) -> Tensor:
        words, lengths = self.parts.decoder.words, [len(sample.ids) for sample in samples]
        inputs = [s.prompt.embedded(words, z, s.ids) for s, z in zip(samples, visual, strict=True)]
        states = [row[-n - 1 : -1] for row, n in zip(self._hidden_states(inputs), lengths, strict=True)]
        ids = torch.tensor([token for sample in samples for token in sample.ids], device=visual.device)
        reports = zip(self._token_losses(torch.cat(states), ids).split(lengths), samples, strict=True)
        losses = [tsl_loss(each, each.new_tensor(sample.weights), self.gamma) for each, sample in reports]
        return torch.stack(losses).mean()

    def _hidden_states(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Similar lengths run together. Padding comes last and attention is causal, so no mask is needed."""
        rows: dict[int, Tensor] = {}
        for group in torch.tensor([len(x) for x in inputs]).argsort().chunk(_LENGTH_GROUPS):
            padded = pad_sequence([inputs[index] for index in group], batch_first=True)
            output = self.parts.decoder.model.base_model(inputs_embeds=padded, use_cache=False)
            rows.update(zip(group.tolist(), output.last_hidden_state, strict=True))
        return [rows[index][: len(x)] for index, x in enumerate(inputs)]

    def _token_losses(self, states: Tensor, ids: Tensor) -> Tensor:
        output = self.parts.decoder.model.get_output_embeddings()
        if self.vocabulary is None:
            return functional.cross_entropy(output(states).float(), ids, reduction="none")
        known = self.vocabulary.ids.to(ids.device)
        bias = None if output.bias is None else output.bias[known]
        logits = functional.linear(states, output.weight[known], bias)
        place = torch.searchsorted(known, ids).clamp_max(len(known) - 1)
        return functional.cross_entropy(logits.float(), place, reduction="none") * (known[place] == ids)

    def _sample(self, study: TrainingStudy, rng: random.Random) -> _Sample:
        text, example = self.parts.text, study.example
        evidence = self.evidence.kept(study, rng) if self.evidence else []
        indication = example.indication if rng.random() < _WITH_INDICATION else ""
        pieces = _pieces(text, self.targets.of(example, bool(evidence)), self.recipe.decoder.key_line)
        tokens = [(token, self.sentence_weights(findings)) for ids, findings in pieces for token in ids]
        ids, weights = zip(*tokens[: self.recipe.max_report_tokens], strict=True)
        return _Sample(text.prompt(_MASKED.sub("", indication), evidence), list(ids), list(weights))
