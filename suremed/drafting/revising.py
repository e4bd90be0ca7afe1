"""Our own drafts after the check: hedged, trimmed and completed, so that they claim only what is backed."""

from collections.abc import Collection, Sequence

from suremed.domain.observation import Concept, Observation, Part, Presence
from suremed.domain.result import Author, DraftSentence
from suremed.drafting.check import check_sentence
from suremed.drafting.english import plain_wording, says_only
from suremed.drafting.grounds import Grounds
from suremed.language.editing import edit, keeping, uncompared
from suremed.language.reading import observations, read
from suremed.language.sentences import split_sentences
from suremed.language.splicing import Splice, spliced, tags_in

_EDITED = ("detail", "age", "severity", "zones", "side", "status")


def revise(text: str, grounds: Grounds, author: Author) -> list[DraftSentence]:
    """Each backed observation once, in the drafter's sentence if that can be edited to say no more.

    The rest are in plain wording. Whatever else the drafter wrote, repeats included, is left out.
    """
    backed = [each.observation for each in grounds.backed]
    own = worded_in([sentence.text for sentence in split_sentences(text)], backed)
    sentences = {
        own.get(observation) or plain_wording(observation): author if observation in own else Author.PLAIN
        for observation in sorted(backed, key=_place)
    }
    return [check_sentence(sentence, grounds, writer) for sentence, writer in sentences.items()]


def worded_in(sentences: Sequence[str], wanted: Sequence[Observation]) -> dict[Observation, str]:
    """For each wanted observation, the first sentence that span edits can make say just that."""
    worded: dict[Observation, str] = {}
    for sentence in dict.fromkeys(sentences):
        waiting = [observation for observation in wanted if observation not in worded]
        worded |= {o: text for o in waiting if o.seen and (text := _stating(sentence, o))}
        if text := _denying(sentence, [o for o in waiting if not o.seen]):
            worded |= dict.fromkeys(observations(text), text)
    return worded


def _stating(sentence: str, wanted: Observation) -> str | None:
    if not any(mention.seen and mention.concept is wanted.concept for mention in read(sentence)):
        return None
    text = keeping(uncompared(sentence), lambda mention: mention.seen and mention.concept is wanted.concept)
    if len(read(text)) == 1 and not says_only(text, [wanted]):
        text = _undescribed(text)
        for field in _EDITED:
            if len(read(text)) == 1:
                text = edit(text, read(text)[0], field, getattr(wanted, field)) or text
    return text if says_only(text, [wanted]) else None


def _denying(sentence: str, wanted: Collection[Observation]) -> str | None:
    if not any(mention.observation in wanted for mention in read(sentence)):
        return None
    text = keeping(sentence, lambda mention: mention.observation in wanted)
    said = observations(text)
    return text if said and all(o in wanted for o in said) and says_only(text, said) else None


def _undescribed(sentence: str) -> str:
    """Without words such as "patchy" and "subsegmental", which the image model knows nothing of."""
    (mention,) = read(sentence)
    tags = (tag for tag in tags_in(sentence, mention.noun) if tag.end <= mention.name.start)
    return spliced(sentence, [Splice(t.start, t.end) for t in tags if t.is_("description") or not t.senses])


def _place(observation: Observation) -> tuple[int, bool, int]:
    """Part by part. The heart's size leads its part; then come the stated, the hedged and the denied."""
    part, status = list(Part).index(observation.concept.part), list(Presence).index(observation.status)
    return part, observation.concept is not Concept.CARDIOMEGALY, status
