"""What the priors leave open: a reader answers each, and a draft never denies one."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import takewhile
from typing import NamedTuple

from suremed.domain.observation import Concept, Part, Presence, Severity
from suremed.domain.result import OpenQuestion, PriorSentence, Reason
from suremed.domain.vocabulary import Side
from suremed.language.mention import Mention
from suremed.language.reading import read

_TOO_SMALL = (Concept.PNEUMOTHORAX, Concept.LUNG_LESION, Concept.MASS, Concept.FRACTURE)
"""These can be too small for the model's pixels, so not finding one does not show that it has gone."""
_REMEMBERED = 50
"""How many earlier mentions of a concept a later one is compared with."""


class PriorFinding(NamedTuple):
    sentence: PriorSentence
    mention: Mention


def prior_findings(sentences: Sequence[PriorSentence]) -> list[PriorFinding]:
    """All that the latest prior states or suspects, whether or not it is recognised, and each thing once.

    Of the older prior, what the latest does not speak of and the filter has not pruned.
    """
    found: list[PriorFinding] = []
    latest: dict[Concept | None, list[Mention]] = defaultdict(list)
    normal: list[Mention] = []
    for sentence in sentences:
        mentions = read(sentence.text)
        for at, mention in enumerate(mentions):
            if not mention.seen or mention.interprets:
                continue
            if sentence.prior == 0:
                readings = takewhile(lambda each: each.interprets, mentions[at + 1 : at + _REMEMBERED])
                settled = all(
                    _adds_nothing(m, latest[m.concept][-_REMEMBERED:]) for m in (mention, *readings)
                )
            else:
                later, small = latest[mention.concept][-_REMEMBERED:], not could_be_seen(mention)
                settled = (
                    mention.advice
                    or (sentence.reason is Reason.BELOW_THRESHOLD and not small)
                    or any(each.told and each.may_be(mention) for each in later)
                    or any(each.rules_out(mention) for each in later + normal[-_REMEMBERED:] * (not small))
                    or _adds_nothing(
                        mention, [f.mention for f in found[-_REMEMBERED:] if f.sentence is not sentence]
                    )
                )
            if not settled:
                found.append(PriorFinding(sentence, mention))
        for mention in mentions if sentence.prior == 0 else ():
            (normal if mention.blanket else latest[mention.concept]).append(mention)
    return found


def left_open(sentences: Sequence[PriorSentence], ruled_out: Collection[Concept]) -> list[OpenQuestion]:
    """The priors' findings, but for those that the image has `ruled_out` and could have shown."""
    first: dict[object, OpenQuestion] = {}
    for sentence in {
        finding.sentence.text: finding.sentence for finding in prior_findings(sentences)
    }.values():
        for mention in (mention for mention in read(sentence.text) if mention.seen and not mention.advice):
            gone = mention.concept in ruled_out and could_be_seen(mention) and not sentence.kept
            if not gone and (mention.concept or not mention.interprets):
                question = OpenQuestion(concept=mention.concept, prior=sentence.text)
                first.setdefault(mention.concept or sentence.text, question)
    return list(first.values())


def unnamed_parts(sentences: Sequence[PriorSentence]) -> set[Part]:
    """Where the priors have an abnormality that is none of the concepts.

    One that does not say where it is may be anywhere.
    """
    unnamed = (f.mention for f in prior_findings(sentences) if not (f.mention.concept or f.mention.advice))
    return {part for mention in unnamed for part in ([mention.part] if mention.part else Part)}


def could_be_seen(mention: Mention) -> bool:
    return mention.concept not in (None, *_TOO_SMALL) and mention.severity is not Severity.MINIMAL


def _adds_nothing(mention: Mention, earlier: Sequence[Mention]) -> bool:
    """Whether it only repeats earlier mentions, as an Impression does."""
    same = [each for each in earlier if each.seen and each.may_be(mention)]
    sides = {each.side for each in same}
    sides |= {Side.BILATERAL} if {Side.LEFT, Side.RIGHT} <= sides else set()
    return mention.side in {None, *sides} and any(
        mention.words <= each.words
        and {*mention.zones} <= {*each.zones}
        and (mention.organ in ("", each.organ) or mention.part in (Part.LUNGS, Part.PLEURA, Part.HEART))
        and mention.critical in ("", each.critical)
        and ("tip" not in mention.spans or "tip" in each.spans)
        and (mention.status is Presence.POSSIBLE or each.status is Presence.PRESENT)
        and all(
            getattr(mention, name) in (None, getattr(each, name)) for name in ("severity", "detail", "age")
        )
        for each in same
    )
