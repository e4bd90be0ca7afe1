"""What the priors leave open: the draft may state it, but never denies it."""

from collections.abc import Collection, Iterator, Sequence

from suremed.language.normals import parts_in
from suremed.language.statements import unnamed_abnormalities
from suremed.observation import Concept, Observation, Part, Severity
from suremed.result import OpenQuestion, PriorSentence

_NEVER_SEEN = (Concept.PNEUMOTHORAX, Concept.LUNG_LESION, Concept.MASS, Concept.FRACTURE)
"""These can be too small for the model's pixels, so not finding one does not show that it has gone."""


def left_open(sentences: Sequence[PriorSentence], ruled_out: Collection[Concept]) -> list[OpenQuestion]:
    """What the latest prior states, unless the image has `ruled_out` its concept and could have seen it.

    Of the older prior, only what the model could not see and the latest does not deny.
    """
    latest = [observation for s in sentences if s.prior == 0 for observation in s.observations]
    questions = [question for sentence in sentences for question in _questions(sentence, latest, ruled_out)]
    first: dict[object, OpenQuestion] = {}
    for question in questions:
        first.setdefault(question.concept or question.prior, question)
    return list(first.values())


def unnamed_parts(sentences: Sequence[PriorSentence]) -> set[Part]:
    """Where the latest prior has an abnormality that is none of the concepts."""
    parts: set[Part] = set()
    for sentence in sentences:
        if sentence.prior == 0 and unnamed_abnormalities(sentence.text):
            named = {observation.concept.part for observation in sentence.observations if observation.seen}
            about = parts_in(sentence.text)
            parts |= named if named and about == set(Part) else about
    return parts


def _questions(
    sentence: PriorSentence, latest: Sequence[Observation], ruled_out: Collection[Concept]
) -> Iterator[OpenQuestion]:
    seen = [observation for observation in sentence.observations if observation.seen]
    labelled = {observation.concept.finding for observation in seen}
    seen += [
        Observation(concept=Concept(finding)) for finding in sentence.findings if finding not in labelled
    ]
    for observation in seen:
        if sentence.prior == 0:
            gone = observation.concept in ruled_out and _could_see(observation) and not sentence.kept
        else:
            gone = _could_see(observation) or any(_denies(other, observation) for other in latest)
        if not gone:
            yield OpenQuestion(concept=observation.concept, prior=sentence.text)
    if sentence.prior == 0 and not seen and unnamed_abnormalities(sentence.text):
        yield OpenQuestion(concept=None, prior=sentence.text)


def _could_see(observation: Observation) -> bool:
    return observation.concept not in _NEVER_SEEN and observation.severity is not Severity.MINIMAL


def _denies(later: Observation, earlier: Observation) -> bool:
    """ "No large pneumothorax" and "no left pneumothorax" leave a small right one standing."""
    covers = later.side in (None, earlier.side) and later.severity in (None, earlier.severity)
    return later.concept is earlier.concept and not later.seen and covers
