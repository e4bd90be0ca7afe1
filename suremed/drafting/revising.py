"""Our own drafts after the check: hedged, trimmed and completed, so that they claim only what is backed."""

from suremed.drafting.check import check_sentence
from suremed.drafting.grounds import Grounds
from suremed.drafting.plain import plain_wording
from suremed.language.faithfulness import states
from suremed.language.sentences import split_sentences
from suremed.observation import Concept, Observation, Part, Presence
from suremed.result import Author, DraftSentence


def revise(text: str, grounds: Grounds, author: Author) -> list[DraftSentence]:
    """One sentence for each backed observation: the drafter's own if it says just that, or else plain."""
    own = [sentence.text for sentence in split_sentences(text)]
    revised = []
    for observation in sorted((each.observation for each in grounds.backed), key=_place):
        kept = next((sentence for sentence in own if states(sentence, observation)), None)
        revised.append(
            check_sentence(kept or plain_wording(observation), grounds, author if kept else Author.PLAIN)
        )
    return revised


def _place(observation: Observation) -> tuple[int, bool, int]:
    """Part by part. The heart's size leads its part; then come the stated, the hedged and the denied."""
    concept = observation.concept
    return (
        list(Part).index(concept.part),
        concept is not Concept.CARDIOMEGALY,
        list(Presence).index(observation.status),
    )
