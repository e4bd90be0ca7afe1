"""Whether a sentence that a decoder wrote says what was planned, says no more, and is English."""

import re
from functools import lru_cache

from suremed.language import statements
from suremed.language.normalising import MASK, normalise, phrases
from suremed.language.normals import NORMALS
from suremed.language.parser import parse
from suremed.language.wording import noun_phrase
from suremed.observation import Concept, Observation

_SYNONYMS = {
    Concept.CARDIOMEGALY: "heart size cardiac silhouette enlarged mildly moderately severely",
    Concept.LUNG_OPACITY: "airspace base bases",
    Concept.ATELECTASIS: "base bases",
    Concept.HYPERINFLATION: "hyperinflated hyperexpanded mildly",
    Concept.TORTUOUS_AORTA: "tortuous thoracic mildly",
    Concept.AORTIC_CALCIFICATION: "calcified aorta calcifications",
    Concept.ELEVATED_HEMIDIAPHRAGM: "elevated",
    Concept.DEGENERATIVE_SPINE: "thoracic",
}
"""Words that add nothing to a concept's plain name."""
_FUNCTION_WORDS = frozenset(
    """there is are may be appear appears a an the both no in of at on and or present noted seen identified
    possible normal unremarkable clear within limits evidence bilaterally""".split()
)
_MANNER = frozenset(
    """also apparent aspect appearance appearances appearing been being cardiac cardiomediastinal chest
    collection compatible consistent demonstrated demonstrates enlargement evident finding findings fluid
    has have hemithorax involves involving it its keeping located lobe lobes observed over overlying place
    pleural projecting projects pulmonary region shadow show shown shows side sides silhouette
    size some space to visible visualised visualized volume we which with zone zones""".split()
)
"""Words of a reader's manner, which claim nothing about the patient."""
_NAME = rf"(?:(?!(?:{'|'.join(sorted(_FUNCTION_WORDS))})\b)[a-z]+\b ?)+"
_SEEN = r"(?: ?(?:is|are|may be) (?:present|noted|seen|identified))?"
_THING = rf"(?:an? )?(?:possible )?{_NAME}(?:(?:in|of|at|on) (?:the |both |an? ){_NAME})?"
_STATING = re.compile(
    rf"there (?:is|are|may be) {_THING}|{_THING}{_SEEN}"
    rf"|(?:the )?{_NAME}(?:is|are|appears?|may be) (?:\w+ly )?"
    r"(?:enlarged|hyper\w+ed|tortuous|calcified|elevated|low)"
)
_REASSURING = re.compile(
    rf"there (?:is|are) no (?:evidence of )?{_NAME}|no (?:evidence of )?{_NAME}{_SEEN}"
    rf"|(?:normal|clear) {_NAME}"
    rf"|(?:the )?{_NAME}(?:is|are|appears?) "
    r"(?:normal(?: in size)?|within normal limits|unremarkable|clear(?: bilaterally)?)"
)
"""With `_STATING`, the few shapes of sentence that are let through."""
_ONE_SENTENCE = re.compile(r"[A-Z](?:[a-z ,-]|P?ICC)*(?<! )\.")
_PLURAL = r"(?:opacities|effusions|nodules|masses|fractures|volumes|changes|clips|lungs|contours|\w+ities)"
_COUNTABLE = (
    r"(?:effusion|pneumothorax|nodule|mass|fracture|granuloma|hernia|device|catheter|tube|pacemaker|heart)"
)
_MASS_NOUN = r"(?:atelectasis|edema|cardiomegaly|scarring|emphysema|thickening|congestion|hyperinflation)"
_HEAD = r"(?:changes|elevation|tortuosity|blunting|opacity|atelectasis|hyperinflation|granuloma|scarring)"
_STATE = r"(?<!appear )(?<!appears )(?:enlarged|tortuous|hyper\w+ed)"
_MODIFIERS = r"(?:(?!of |in |at |evidence )\w+ )*"
_UNGRAMMATICAL = phrases(
    rf"(?:there is|an?) {_MODIFIERS}{_PLURAL}|an? {_MODIFIERS}{_MASS_NOUN}",
    rf"there are (?!{_MODIFIERS}(?:{_PLURAL}|\w+[^isu]s)\b)\w+",
    rf"there is (?!an? |no ){_MODIFIERS}{_COUNTABLE}",
    rf"^{_MODIFIERS}{_PLURAL} (?:is|appears)|^(?!.* and ){_MODIFIERS}\w+[^s ] (?:are|appear)(?<!there are)",
    r"a [aeio]\w+|an [^aeiou]\w+|there are no (?!.*s$)\w+",
    rf"{_HEAD} (?!(?:of|in|at|on|is|are|may)\b)\w+",
    rf"(?:size|lungs|aorta|heart) (?:\w+ )?(?<!is )(?<!are ){_STATE}",
    r"(?:left|right|bilateral|sided) (?:mass|masses|nodules?|opacity|opacities)",  # of what organ?
    r"(?P<word>\w{3,}) (?:\w+ )*(?P=word)(?<!the)",
)


def is_publishable(sentence: str, may_compare: bool) -> bool:
    """The least that any draft must meet: no mask, and no comparison with a prior that it was not given."""
    return not re.search(rf"{MASK}|XX", sentence) and (may_compare or not statements.compares(sentence))


@lru_cache(maxsize=2**16)
def states(sentence: str, observation: Observation) -> bool:
    """Whether the sentence is this observation, with no word of its own such as "patchy" or "old"."""
    return _is_english(sentence, _STATING, _names_of(observation)) and parse(sentence) == (observation,)


def says_only(sentence: str, observation: Observation) -> bool:
    """Whether a reader's sentence is this observation and nothing else of its patient, whatever its shape."""
    if observation.change or not _ONE_SENTENCE.fullmatch(sentence) or parse(sentence) != (observation,):
        return False
    words = normalise(sentence).replace(",", "").split()
    harmless = _FUNCTION_WORDS | _MANNER | _names_of(observation)
    return all(
        word in harmless or parse(" ".join(words[:at] + words[at + 1 :])) != (observation,)
        for at, word in enumerate(words)
    )


def _names_of(observation: Observation) -> set[str]:
    name = normalise(noun_phrase(observation)).replace(",", "")
    return {"lung", "lungs", "sided", *name.split(), *_SYNONYMS.get(observation.concept, "").split()}


@lru_cache(maxsize=2**16)
def reassures_like(sentence: str, plain: str) -> bool:
    """Whether the sentence denies just what `plain` does, and as flatly: "no large effusion" does not."""
    words = next((normal.words.split() for normal in NORMALS if normal.text == plain), [])
    return (
        _is_english(sentence, _REASSURING, {*words, *normalise(plain).split()})
        and ("acute" in sentence) == ("acute" in plain)
        and not any(observation.seen for observation in parse(sentence))
        and statements.denials(sentence) == statements.denials(plain)
    )


def _is_english(sentence: str, shapes: re.Pattern[str], words: set[str]) -> bool:
    text = normalise(sentence)
    return bool(
        _ONE_SENTENCE.fullmatch(sentence)
        and set(text.split()) <= words | _FUNCTION_WORDS
        and shapes.fullmatch(text)
        and not _UNGRAMMATICAL.search(text)
    )
