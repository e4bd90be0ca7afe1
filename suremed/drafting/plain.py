"""The drafter with no language model: the image model's estimates in plain wording."""

from suremed.domain.observation import Observation, Presence
from suremed.domain.result import Band
from suremed.drafting.drafter import PLAIN, Brief, Draft
from suremed.drafting.english import plain_wording
from suremed.drafting.grounds import DENIABLE, DRAFTED_AS


class PlainDrafter:
    name = PLAIN

    def draft(self, brief: Brief) -> Draft:
        estimates = brief.assessment.estimates
        seen = [e.observation(DRAFTED_AS[e.band]) for e in estimates if e.band and e.band in DRAFTED_AS]
        denied = [e.concept for e in estimates if e.band is Band.DENIED and e.concept in DENIABLE]
        observations = [*seen, *(Observation.of(concept, Presence.ABSENT) for concept in denied)]
        return Draft(" ".join(map(plain_wording, observations)))
