"""Free decoding, as in the paper: the decoder chooses the findings as well as the words."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from suremed.drafting.decoder import Decoder, Prompt
from suremed.drafting.engine import Engine
from suremed.drafting.plan import Plan
from suremed.language.faithfulness import is_publishable
from suremed.language.parser import parse
from suremed.language.sentences import split_sentences
from suremed.language.statements import contradicts, denials
from suremed.observation import Observation, joint_side
from suremed.result import DraftSentence, Support
from suremed.vision.resampler import Projection, Resampled

_NEVER_TWICE = 5
"""Greedy decoding writes no run of this many tokens twice."""


class FreeWriter:
    """The plan does not steer it, but a sentence is dropped that goes against the reader or an open prior."""

    def __init__(self, decoder: Decoder, projection: Projection, engine: Engine | None) -> None:
        """With an `engine` it decodes greedily, and without one by beam search."""
        self._decoder, self._projection, self._engine = decoder, projection, engine
        # It warns that the prompt's words do not count as repetitions, which is as intended.
        warnings.filterwarnings("ignore", "Passing `repetition_penalty` with `inputs_embeds`")

    def write(self, resampled: Resampled, plan: Plan, indication: str) -> Iterator[DraftSentence]:
        prompt = self._decoder.prompt(indication, plan.evidence)
        with torch.inference_mode():
            visual = self._projection(resampled)[0]
            ids = self._greedy(self._engine, prompt, visual) if self._engine else self._beams(prompt, visual)
        for text in dict.fromkeys(sentence.text for sentence in split_sentences(self._decoder.text(ids))):
            if _may_stand(text, plan):
                yield _annotated(text, plan)

    def _greedy(self, engine: Engine, prompt: Prompt, visual: Tensor) -> list[int]:
        decoder, spec = self._decoder, self._decoder.spec
        session, ids = engine.begin(prompt, visual), list[int]()
        while len(ids) < spec.max_tokens:
            tail = ids[1 - _NEVER_TWICE :]
            banned = {
                ids[at + len(tail)] for at in range(len(ids) - len(tail)) if ids[at : at + len(tail)] == tail
            }
            banned |= {decoder.end} if len(ids) < spec.min_tokens else set()
            ranked = (engine.ids[at] for at in np.argsort(-session.logits([ids])[0], kind="stable"))
            token = next((token for token in ranked if token not in banned), decoder.end)
            if token == decoder.end:
                return ids
            ids.append(token)
        closed = [at for at, token in enumerate(ids, 1) if decoder.text([token]).endswith(".")]
        return ids[: max(closed, default=0)]

    def _beams(self, prompt: Prompt, visual: Tensor) -> list[int]:
        decoder, spec = self._decoder, self._decoder.spec
        embeddings = decoder.embed(prompt, visual)[None]
        return decoder.model.generate(
            inputs_embeds=embeddings,
            attention_mask=embeddings.new_ones(embeddings.shape[:2], dtype=torch.long),
            do_sample=False,
            num_beams=spec.beams,
            min_new_tokens=spec.min_tokens,
            max_new_tokens=spec.max_tokens,
            repetition_penalty=spec.repetition_penalty,
            length_penalty=spec.length_penalty,
            eos_token_id=decoder.end,
            pad_token_id=decoder.end,
        )[0].tolist()


def departures(plan: Plan, observations: Sequence[Observation]) -> list[str]:
    """Warnings of what the plan has and a draft leaves out or puts on another side."""
    notes = []
    for planned in (line.lead for line in plan.seen):
        drafted = [o for o in observations if o.seen and o.concept is planned.concept]
        side = joint_side(observation.side for observation in drafted)
        if not drafted:
            notes.append(f"{planned.concept} is indicated, but the draft does not state it.")
        elif side and planned.side and planned.side not in (side, *(o.side for o in drafted)):
            notes.append(f"{planned.concept}: the draft says {side}, but the evidence says {planned.side}.")
    return list(dict.fromkeys(notes))


def _may_stand(text: str, plan: Plan) -> bool:
    return (
        is_publishable(text, may_compare=bool(plan.evidence))
        and not any(
            o.concept in plan.rejected if o.seen else o.concept in plan.undeniable for o in parse(text)
        )
        and not any(contradicts(text, concept.finding) for concept in plan.undeniable if concept.finding)
    )


def _annotated(text: str, plan: Plan) -> DraftSentence:
    """It has the support that the plan has for the same thing."""
    observations, denied = list(parse(text)), denials(text)
    seen = [observation.concept for observation in observations if observation.seen]
    backed = {
        str(o.concept)
        for line in plan.lines
        for o in line.observations
        if not o.seen and o.concept not in line.confirm
    }
    support = Support.IMAGE if backed.intersection(denied) else Support.NEITHER
    if seen:
        support = next((line.support for line in plan.seen if line.lead.concept in seen), Support.NEITHER)
    return DraftSentence(
        text=text,
        finding=next((concept.finding for concept in seen if concept.finding), None),
        support=support,
        confirm=[topic for topic in denied if topic not in backed],
        observations=observations,
    )
