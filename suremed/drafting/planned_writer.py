"""Planned decoding: the decoder words each line of the plan, and the parser checks it."""

from collections.abc import Iterator, Mapping

import torch

from suremed.drafting.decoder import Decoder
from suremed.drafting.engine import Engine, Session
from suremed.drafting.plan import Line, Plan
from suremed.language.faithfulness import reassures_like, states
from suremed.result import DraftSentence
from suremed.vision.resampler import Projection, Resampled

SENTENCE_TOKENS = 24


def is_faithful(sentence: str, line: Line) -> bool:
    return (
        states(sentence, line.lead)
        if line.lead.seen or line.lead.change
        else reassures_like(sentence, line.plain)
    )


def next_sentences(
    decoder: Decoder, engine: Engine, session: Session, reports: Mapping[int, list[int]]
) -> dict[int, list[int]]:
    """The next sentence of each report. All are decoded together, a token at a time."""
    written: dict[int, list[int]] = {at: [] for at in reports}
    going = list(reports)
    while going and len(written[going[0]]) < SENTENCE_TOKENS:
        best = session.logits([reports[at] + written[at] for at in going]).argmax(1)
        for at, place in zip(going, best, strict=True):
            written[at].append(engine.ids[place])
        going = [at for at in going if not decoder.text(written[at][-1:]).endswith(".")]
    return written


class PlannedWriter:
    """Each sentence follows only the prompt and its own cue, so changing one rewords no other."""

    def __init__(self, decoder: Decoder, projection: Projection, engine: Engine) -> None:
        self._decoder, self._projection, self._engine = decoder, projection, engine

    def write(self, resampled: Resampled, plan: Plan, indication: str) -> Iterator[DraftSentence]:
        with torch.inference_mode():
            visual = self._projection(resampled)[0]
        session = self._engine.begin(self._decoder.prompt(indication, plan.evidence), visual)
        cues = {at: self._decoder.cue_ids(self._cue(line)) for at, line in enumerate(plan.lines)}
        written = next_sentences(self._decoder, self._engine, session, cues)
        texts = zip(plan.lines, map(self._decoder.text, written.values()), strict=True)
        return iter([line.sentence(text if is_faithful(text, line) else None) for line, text in texts])

    def _cue(self, line: Line) -> str:
        if self._decoder.spec.cues == "observations":
            return line.cue
        return f"{line.lead.side or ''} {line.lead.concept}".strip().lower() if line.lead.seen else "other"
