"""Planned decoding: the decoder words each line of the plan, and the parser checks it."""

from collections.abc import Iterator

import torch

from suremed.drafting.decoder import Decoder
from suremed.drafting.engine import Engine, Session
from suremed.drafting.plan import Line, Plan
from suremed.language.faithfulness import reassures_like, states
from suremed.result import DraftSentence
from suremed.vision.resampler import Projection, Resampled

_SENTENCE_TOKENS = 24
_OTHERS = 5
"""How many normal statements of a format 1 decoder are searched for one that fits."""


def is_faithful(sentence: str, line: Line) -> bool:
    return (
        states(sentence, line.lead)
        if line.lead.seen or line.lead.change
        else reassures_like(sentence, line.plain)
    )


class PlannedWriter:
    """Each sentence follows only the prompt and its own cue, so changing one rewords no other."""

    def __init__(self, decoder: Decoder, projection: Projection, engine: Engine) -> None:
        self._decoder, self._projection, self._engine = decoder, projection, engine

    def write(self, resampled: Resampled, plan: Plan, indication: str) -> Iterator[DraftSentence]:
        with torch.inference_mode():
            visual = self._projection(resampled)[0]
        session = self._engine.begin(self._decoder.prompt(indication, plan.evidence), visual)
        for line in plan.lines:
            yield line.sentence(
                next((text for text in self._tries(session, line) if is_faithful(text, line)), None)
            )

    def _tries(self, session: Session, line: Line) -> Iterator[str]:
        cue, count = line.cue, 1
        if self._decoder.spec.cues == "findings":
            cue, count = (
                (f"{line.lead.side or ''} {line.lead.concept}".strip().lower(), 1)
                if line.lead.seen
                else ("other", _OTHERS)
            )
        report = self._decoder.cue_ids(cue)
        for _ in range(count):
            ids: list[int] = []
            while len(ids) < _SENTENCE_TOKENS and not self._decoder.text(ids[-1:]).endswith("."):
                ids.append(self._engine.ids[session.logits(report + ids).argmax()])
            yield self._decoder.text(ids)
            report = report + ids
