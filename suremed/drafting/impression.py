"""The Impression, in plain wording, from the observations of the Findings."""

from collections.abc import Mapping, Sequence

from suremed.language.normals import NO_ACUTE_ABNORMALITY
from suremed.language.wording import write, write_denial
from suremed.observation import Change, Concept, Observation, Presence, Urgency

_PERTINENT = (Concept.CONSOLIDATION, Concept.EDEMA, Concept.PLEURAL_EFFUSION, Concept.PNEUMOTHORAX)
_ACUTE = (Urgency.CRITICAL, Urgency.ACTIONABLE)


def write_impression(
    observations: Sequence[Observation],
    anything_open: bool,
    wording: Mapping[Observation, str] | None = None,
    others: Sequence[str] = (),
) -> str:
    """The urgent first, and incidental findings only where there is nothing else.

    Where nothing acute is seen, it adds the acute things that the Findings deny, and no more than those.
    It is empty if the Findings give it nothing to say. `wording` takes the place of the plain one, and
    `others` are sentences on what is no concept, which count as acute.
    """
    told = [o for o in observations if o.seen or o.change is Change.RESOLVED]
    if not (told or others or anything_open):
        return NO_ACUTE_ABNORMALITY
    told = [o for o in told if o.concept.urgency is not Urgency.INCIDENTAL] or ([] if others else told)
    told.sort(key=lambda o: (list(Urgency).index(o.concept.urgency), list(Presence).index(o.status)))
    sentences = [(wording or {}).get(o) or write(o) for o in told]
    acute = [o for o in told if o.concept.urgency in _ACUTE]
    sentences[len(acute) : len(acute)] = others
    denied = [c for c in _PERTINENT if Observation(concept=c, status=Presence.ABSENT) in observations]
    if denied and not others and not any(o.seen for o in acute):
        sentences.append(write_denial(denied))
    return " ".join(dict.fromkeys(sentences))
