"""Decoding: from visual tokens and a plan to sentences."""

import heapq
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from suremed.model.constraints import ANY_DEVICE, is_normal_statement, is_publishable, named_sides, states_cue
from suremed.model.decoder import Decoder, ReportVocabulary
from suremed.model.engine import Engine, Session
from suremed.model.plan import Cue, Plan
from suremed.reports.cleaning import drop_comparison, drop_location
from suremed.reports.labeller import Labeller
from suremed.reports.sentences import split_sentences
from suremed.result import Support
from suremed.vocabulary import FINDINGS, Finding, Side, Status

Written = tuple[str, Cue | None]
"""A sentence, and the cue that it answers."""

_KEY_ATTEMPTS, _NORMAL_ATTEMPTS = 20, 8
_SENTENCE_TOKENS = 32
_MOST_NORMAL_SENTENCES = 7
_ALTERNATIVES = 4
_GLUE = "there is are a an left-sided present."


class Writer(Protocol):
    def write(self, visual: Tensor, plan: Plan, indication: str) -> Iterator[Written]: ...


class PlannedWriter:
    """One sentence for each cue, then normal statements.

    Decoding is greedy. When a sentence breaks a constraint, the search goes back to the closest call
    that it made, takes the other token and carries on from there.
    """

    def __init__(self, decoder: Decoder, vocabulary: ReportVocabulary, engine: Engine) -> None:
        self._decoder, self._engine = decoder, engine
        self._ids, self._slots = vocabulary.ids.numpy(), vocabulary.slots.numpy()
        words = [decoder.text([token]) for token in self._ids.tolist()]
        self._closes = np.array([word.endswith(".") for word in words])
        self._sides = np.array(["".join(named_sides(word)) for word in words])
        self._is_end = self._ids == decoder.end

    def write(self, visual: Tensor, plan: Plan, indication: str) -> Iterator[Written]:
        decoder = self._decoder
        session = self._engine.begin(decoder.prompt(indication, plan.evidence), visual)
        report: list[int] = []
        said: list[str] = []
        for cue in plan.cues:
            start = report + decoder.cue_ids(cue)
            fits = partial(states_cue, cue=cue, undeniable=plan.undeniable)
            if ids := next(filter(None, self._candidates(session, start, cue, fits)), None):
                report = start + ids
                said.append(decoder.text(ids))
                yield said[-1], cue
        report += decoder.cue_ids(None)
        fits = partial(is_normal_statement, undeniable=plan.undeniable, earlier=said)
        for count in range(_MOST_NORMAL_SENTENCES):
            allowed = (
                self._slots[-1] | self._is_end if count >= decoder.spec.min_sentences else self._slots[-1]
            )
            if not (ids := self._search(session, report, allowed, fits, _NORMAL_ATTEMPTS)):
                return
            report += ids
            said.append(decoder.text(ids))
            yield said[-1], None

    def _candidates(
        self, session: Session, report: list[int], cue: Cue, fits: Callable[[str], bool]
    ) -> Iterator[list[int]]:
        """Ways to answer a cue, best first; an empty one has failed.

        A kept prior's own words come first. The image model cannot tell one device from another, so a
        device keeps the prior's name for it or has none.
        """

        def search(allowed: NDArray[np.bool_]) -> list[int]:
            on_side = self._sides == str(cue.side)
            allowed = (
                allowed | on_side
                if cue.side is Side.BILATERAL
                else np.where(self._sides == "", allowed, on_side)
            )
            return self._search(session, report, allowed, fits, _KEY_ATTEMPTS)

        device = cue.finding is Finding.SUPPORT_DEVICES
        if (
            device
            and (quoted := drop_location(drop_comparison(cue.wording) or "", keep_side=True))
            and fits(quoted)
        ):
            yield self._decoder.sentence_ids(quoted)
        if cue.wording:
            yield search(self._spelling(f"{cue.wording} {_GLUE}"))
        if device:
            if cue.side:
                yield search(self._spelling(f"{ANY_DEVICE} {_GLUE}"))
            # Reports never use this name, so a search among more words is slow and can miss it.
            yield search(np.isin(self._ids, self._decoder.sentence_ids(f"There is a {ANY_DEVICE}.")))
        else:
            yield search(self._slots[FINDINGS.index(cue.finding)] | self._spelling(cue.wording))

    def _spelling(self, text: str) -> NDArray[np.bool_]:
        """The tokens of the text's words, wherever they may stand in a sentence."""
        forms = (text, text.lower(), text.title())
        return np.isin(self._ids, [token for form in forms for token in self._decoder.sentence_ids(form)])

    def _search(
        self,
        session: Session,
        report: list[int],
        allowed: NDArray[np.bool_],
        fits: Callable[[str], bool],
        attempts: int,
    ) -> list[int]:
        """The likeliest sentence that fits; empty if the decoder ends the report or none is found."""
        choices = np.flatnonzero(allowed)
        branches: list[tuple[float, list[int]]] = [(0.0, [])]  # by log-probability given up
        for _ in range(attempts):
            if not branches or not len(choices):
                break
            regret, path = heapq.heappop(branches)
            while (
                not (path and (self._closes[path[-1]] or self._is_end[path[-1]]))
                and len(path) < _SENTENCE_TOKENS
            ):
                logits = session.logits(report + self._ids[path].tolist())[choices]
                best, *others = np.argsort(-logits, kind="stable")[: 1 + _ALTERNATIVES]
                for other in others:
                    heapq.heappush(branches, (regret + logits[best] - logits[other], [*path, choices[other]]))
                path.append(choices[best])
            if self._is_end[path[0]]:
                break
            ids = self._ids[path].tolist()
            if fits(self._decoder.text(ids)):
                return ids
        return []


class FreeWriter:
    """The paper's decoding: beam search with no plan. Sentences that may not be shown are dropped."""

    def __init__(self, decoder: Decoder, labeller: Labeller) -> None:
        self._decoder, self._labeller = decoder, labeller
        # It warns that the prompt's words do not count as repetitions, which is as intended.
        warnings.filterwarnings("ignore", "Passing `repetition_penalty` with `inputs_embeds`")

    def write(self, visual: Tensor, plan: Plan, indication: str) -> Iterator[Written]:
        sentences = [s.text for s in split_sentences(self._generate(visual, plan, indication))]
        cues = {cue.finding: cue for cue in plan.cues}
        for sentence, labels in zip(sentences, self._labeller.label(sentences), strict=True):
            stated = [finding for finding, status in labels.items() if status is not Status.NEGATIVE]
            if is_publishable(sentence, may_compare=bool(plan.evidence)) and plan.rejected.isdisjoint(stated):
                yield (
                    sentence,
                    cues.get(stated[0], Cue(stated[0], support=Support.NEITHER)) if stated else None,
                )

    @torch.inference_mode()
    def _generate(self, visual: Tensor, plan: Plan, indication: str) -> str:
        decoder, spec = self._decoder, self._decoder.spec
        prompt = decoder.embed(decoder.prompt(indication, plan.evidence), visual)[None]
        ids = decoder.model.generate(
            inputs_embeds=prompt,
            attention_mask=prompt.new_ones(prompt.shape[:2], dtype=torch.long),
            do_sample=False,
            num_beams=spec.beams,
            min_new_tokens=spec.min_tokens,
            max_new_tokens=spec.max_tokens,
            repetition_penalty=spec.repetition_penalty,
            length_penalty=spec.length_penalty,
            eos_token_id=decoder.end,
            pad_token_id=decoder.end,
        )
        return decoder.text(ids[0].tolist())
