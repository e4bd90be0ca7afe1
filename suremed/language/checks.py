"""Checks on a report before it is signed. They warn; none of them blocks."""

import re
from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum

from pydantic import BaseModel, ConfigDict

from suremed.language import statements
from suremed.language.labeller import label_report
from suremed.language.negation import judge
from suremed.language.normalising import MASK, phrases
from suremed.language.parser import parse
from suremed.language.qualifiers import DEVICE_NAMES, sides_in
from suremed.language.rules import mentions
from suremed.language.sections import SectionKind, split_sections
from suremed.language.sentences import section_sentences, split_sentences
from suremed.observation import Concept, Device
from suremed.result import Band, Result
from suremed.vocabulary import FINDINGS, Finding, Side, Status


class CheckKind(StrEnum):
    CONTRADICTION = "contradiction"
    SIDE_MISMATCH = "side mismatch"
    COMPARISON_WITHOUT_PRIOR = "comparison without prior"
    LIKELY_FINDING_OMITTED = "likely finding omitted"
    PRIOR_UNADDRESSED = "prior unaddressed"
    IMPRESSION_LEFT_BEHIND = "impression left behind"
    EMPTY_IMPRESSION = "empty impression"
    PLACEHOLDER = "placeholder"


class Check(BaseModel):
    """One warning. `message` is plain text and quotes `sentences`, which come from the report or a prior."""

    model_config = ConfigDict(frozen=True)

    kind: CheckKind
    message: str
    sentences: list[str] = []


_CHANGE = phrases(
    r"stable|unchanged|again|interval|previously|compared|persist\w*|redemonstrat\w+|new(?:ly)?|improv\w+",
    r"worse\w*|resol(?:ved|ving)|no longer|(?:in|de)creasing|(?:has|have) (?:\w+ly )?(?:in|de)creased|"
    r"removed",
    r"(?:since|than|from|to|on) (?:the )?(?:prior|previous|last|earlier)|no (?:\w+ )?change|as before",
)
_ASKS_FOR_PRIOR = phrases(r"if|recommend\w*|suggest\w*|would|should|available|follow[- ]?up|please")
_LIMITED_DENIAL = phrases(
    r"large|significant|sizable|sizeable|displaced|acute|overt|frank|tension|suspicious"
)
_CHRONIC = phrases(r"old|healed|healing|remote|chronic")
_SPINE = phrases(r"spine|vertebra\w*|compression")
_SKELETON = phrases(r"bones?|bony|osseous|skelet\w+")
_MINOR = phrases(r"minimal|mild|subsegmental|linear|discoid|plate ?like")
_FOLLOW_UP = phrases(
    r"follow[- ]?up|recommend\w*|advised?|further (?:evaluation|imaging|assessment|investigation)",
    r"(?:suggest\w*|consider) (?:\w+ ){0,3}(?:ct|pet|mri|biopsy|repeat)|repeat (?:\w+ ){0,2}in",
    r"(?:ct|pet|mri|biopsy) (?:\w+ ){0,3}(?:suggested|warranted|indicated|considered)",
)
_FOLLOWED_UP = phrases(_FOLLOW_UP.pattern, r"ct|pet|mri|biopsy")
_NODULE = phrases(r"nodul\w+|mass(?:es)?|lesions?|tumou?rs?|granulom\w+|metasta\w+|carcinoma")
_SHADOWS = (Finding.LUNG_OPACITY, Finding.CONSOLIDATION, Finding.PNEUMONIA, Finding.ATELECTASIS)
"""Names for one shadow: Findings often describe an opacity that the Impression calls pneumonia."""
_PLACEHOLDER = re.compile(rf"{MASK}|\[[^\[\]]{{0,40}}\]|\*{{3}}")
_DEVICE_KINDS = tuple(
    re.compile("|".join(DEVICE_NAMES[device].pattern for device in family), re.I)
    for family in (
        [Device.ENDOTRACHEAL_TUBE],
        [Device.TRACHEOSTOMY],
        [Device.ENTERIC_TUBE],
        [Device.CHEST_TUBE],
        [Device.PICC, Device.PORT, Device.CENTRAL_LINE],
        [Device.PACEMAKER, Device.DEFIBRILLATOR],
    )
)
"""Devices that two reports of one patient may well call by each other's names."""
_ALL_DEVICES = phrases(r"(?:lines|tubes) and (?:lines|tubes)|support (?:devices|apparatus|lines)")


def check_report(
    findings: str,
    impression: str,
    result: Result | None = None,
    priors: Sequence[str] = (),
    declined: Collection[Concept] = (),
    undecided: Sequence[str] = (),
) -> list[Check]:
    """Everything that the reader should look at again before signing.

    `result` is the pipeline's output for the study. `priors` are the prior reports' texts; without them
    the prior sentences of `result` are used, pruned or not. What the reader was shown and has `declined`
    is no omission. `undecided` are prior sentences whose findings the reader has not yet ruled on.
    """
    body, summary = ([sentence.text for sentence in split_sentences(text)] for text in (findings, impression))
    report = list(dict.fromkeys(body + summary))
    priors = priors or _priors_of(result)
    checks = [*_contradictions(report), *_side_mismatches(body, summary)]
    checks += _unaddressed(report, priors) if priors else _comparisons(report)
    if result:
        checks += [
            *_left_behind(body, summary, result),
            *_open_denied(report, result),
            *_omissions(report, result, declined),
        ]
    quoted = {sentence for check in checks for sentence in check.sentences}
    checks += [
        _check(CheckKind.PRIOR_UNADDRESSED, "The report does not say how this has changed", sentence)
        for sentence in dict.fromkeys(undecided)
        if sentence not in quoted
    ]
    checks += [
        _check(CheckKind.PLACEHOLDER, "A field is still to be filled in or confirmed", sentence)
        for sentence in report
        if _PLACEHOLDER.search(sentence)
    ]
    if not summary:
        checks.append(Check(kind=CheckKind.EMPTY_IMPRESSION, message="The Impression is empty."))
    return checks


def _check(kind: CheckKind, problem: str, *sentences: str) -> Check:
    quoted = " and ".join(f"“{sentence}”" for sentence in sentences)
    return Check(kind=kind, message=f"{problem}: {quoted}", sentences=list(sentences))


def _priors_of(result: Result | None) -> list[str]:
    return ["\n\n".join(s.text for s in result.prior_sentences)] if result and result.prior_sentences else []


def _stating(sentences: Sequence[str], finding: Finding) -> list[str]:
    """The sentences that affirm or suspect the finding."""
    return [
        sentence
        for sentence in sentences
        if any(m.finding is finding and m.status is not Status.NEGATIVE for m in mentions(sentence))
    ]


def _contradictions(report: list[str]) -> Iterator[Check]:
    seen = set()
    for finding in FINDINGS:
        denials = [sentence for sentence in report if statements.contradicts(sentence, finding)]
        pairs = ((claim, denial) for claim in _stating(report, finding) for denial in denials)
        pair = next((pair for pair in pairs if not _compatible(*pair, finding)), None)
        if pair and pair not in seen:
            seen.add(pair)
            yield _check(CheckKind.CONTRADICTION, f"{finding} is both stated and denied", *pair)


def _compatible(claim: str, denial: str, finding: Finding) -> bool:
    """Whether the denial leaves room for the claim, as "no left effusion" does for a right one."""
    if finding is Finding.SUPPORT_DEVICES:
        return not any(kind.search(claim) and kind.search(denial) for kind in _DEVICE_KINDS) or bool(
            statements.compares(denial)
        )
    denied = [m for m in mentions(denial) if m.finding is finding]
    denied_sides = {m.side for m in denied} or sides_in(denial)
    if {statements.side_of(claim, finding), *denied_sides} == {Side.LEFT, Side.RIGHT}:
        return True
    if not denied and _too_general(claim, denial, finding):
        return True
    limits = {
        word.lower()
        for scope in [m.clause[max(0, m.start - 20) : m.start] for m in denied]
        for word in _LIMITED_DENIAL.findall(scope.rpartition(",")[2].rpartition(" or ")[2])
    }
    if "acute" in limits or (not denied and re.search(r"\b(?:acute|active)\b", denial, re.I)):
        return bool(_CHRONIC.search(claim) or (finding is Finding.ATELECTASIS and _MINOR.search(claim)))
    return bool(limits - {word.lower() for word in _LIMITED_DENIAL.findall(claim)})


def _too_general(claim: str, denial: str, finding: Finding) -> bool:
    """Whether radiologists write this general denial beside the finding without meaning to deny it."""
    if finding is Finding.FRACTURE:
        return bool(_SPINE.search(claim)) != bool(_SPINE.search(denial)) and not _SKELETON.search(denial)
    slight = finding is Finding.ATELECTASIS and _MINOR.search(claim)
    only_airspace = re.search(r"airspace|air space|infiltrate|opacit", denial, re.I)
    return bool(only_airspace and (slight or finding in (Finding.LUNG_LESION, Finding.EDEMA)))


def _side_mismatches(body: list[str], summary: list[str]) -> Iterator[Check]:
    described, concluded = _sided_claims(body), _sided_claims(summary)
    shadows = {side: sentence for name in _SHADOWS for side, sentence in described.get(name, {}).items()}
    seen = set()
    for topic, conclusions in concluded.items():
        descriptions = described.get(topic) or (shadows if topic in _SHADOWS else {})
        covered = _spelled_out(*descriptions)
        for side, conclusion in conclusions.items():
            pair = (next(iter(descriptions.values()), ""), conclusion)
            if covered and not _spelled_out(side) <= covered and pair not in seen:
                seen.add(pair)
                yield _check(CheckKind.SIDE_MISMATCH, "Findings and Impression give different sides", *pair)


def _sided_claims(sentences: list[str]) -> dict[str, dict[Side, str]]:
    """For each finding or other abnormality that has a side: a sentence for each side."""
    claims: dict[str, dict[Side, str]] = {}
    for sentence in sentences:
        stated = [m for m in mentions(sentence) if m.status is not Status.NEGATIVE]
        sided: list[tuple[str, Side | None]] = [(m.finding or m.concept, m.side) for m in stated]
        if not stated and len(sides := sides_in(sentence)) == 1:
            sided = [(word[:5], side) for side in sides for word in statements.other_abnormalities(sentence)]
        for topic, side in sided:
            if side:
                claims.setdefault(topic, {}).setdefault(side, sentence)
    return claims


def _spelled_out(*sides: Side) -> set[Side]:
    return {Side.LEFT, Side.RIGHT} if Side.BILATERAL in sides else set(sides)


def _comparisons(report: list[str]) -> Iterator[Check]:
    for sentence in report:
        if _CHANGE.search(sentence) and not _ASKS_FOR_PRIOR.search(sentence):
            yield _check(CheckKind.COMPARISON_WITHOUT_PRIOR, "This compares, but there is no prior", sentence)


def _left_behind(body: list[str], summary: list[str], result: Result) -> Iterator[Check]:
    """A drafted sentence of the Impression whose observation the reader has since changed in the Findings."""
    described = {observation for sentence in body for observation in parse(sentence)}
    for sentence in summary:
        if sentence in (result.impression or "") and any(
            o.seen and o not in described for o in parse(sentence)
        ):
            yield _check(
                CheckKind.IMPRESSION_LEFT_BEHIND,
                "The Impression still has this, but the Findings differ",
                sentence,
            )


def _open_denied(report: list[str], result: Result) -> Iterator[Check]:
    """A plain denial of what a prior leaves open. One that says it has gone is the reader's answer."""
    for question in result.open:
        finding = question.concept.finding if question.prior and question.concept else None
        denials = [sentence for sentence in report if finding and statements.contradicts(sentence, finding)]
        if denials and not any(map(statements.compares, denials)):
            problem = "This denies what a prior states, without saying that it has resolved"
            yield _check(CheckKind.PRIOR_UNADDRESSED, problem, denials[0], question.prior)


def _omissions(report: list[str], result: Result, declined: Collection[Concept]) -> Iterator[Check]:
    for estimate in result.estimates:
        likely = (
            estimate.assessed
            and estimate.concept.finding == estimate.concept
            and estimate.probability >= estimate.threshold
            and estimate.band is not Band.POSSIBLE
        )
        names = _SHADOWS if estimate.concept is Concept.LUNG_OPACITY else (estimate.concept.finding,)
        if (
            likely
            and estimate.concept not in declined
            and not any(_stating(report, name) for name in names if name)
        ):
            message = (
                f"The image model gives {estimate.concept} a probability of {estimate.probability:.0%}, "
                "but the report does not state it."
            )
            yield Check(kind=CheckKind.LIKELY_FINDING_OMITTED, message=message)


def _unaddressed(report: list[str], priors: Sequence[str]) -> Iterator[Check]:
    earlier = list(dict.fromkeys(s.text for prior in priors for s in label_report(prior).sentences))
    lesions = _stating(earlier, Finding.LUNG_LESION)
    if lesions and not any(_NODULE.search(sentence) for sentence in report):
        yield _check(CheckKind.PRIOR_UNADDRESSED, "A prior nodule or mass is not mentioned", lesions[0])
    for sentence in _unmentioned_devices(report, _stating(earlier, Finding.SUPPORT_DEVICES)):
        yield _check(CheckKind.PRIOR_UNADDRESSED, "A prior device is not mentioned", sentence)
    if not any(_FOLLOWED_UP.search(sentence) for sentence in report):
        for sentence in dict.fromkeys(s for prior in priors for s in _recommendations(prior)):
            yield _check(CheckKind.PRIOR_UNADDRESSED, "A prior recommendation is not addressed", sentence)


def _unmentioned_devices(report: list[str], earlier: list[str]) -> list[str]:
    """One prior sentence for each kind of device that the report says nothing of."""
    text = " ".join(report)
    if _ALL_DEVICES.search(text):
        return []
    missing = [
        next((sentence for sentence in earlier if kind.search(sentence)), "")
        for kind in _DEVICE_KINDS
        if not kind.search(" ".join(s for s in report if _names_device(s)))
    ]
    if not any(map(_names_device, report)):
        missing += [s for s in earlier if not any(kind.search(s) for kind in _DEVICE_KINDS)][:1]
    return [sentence for sentence in dict.fromkeys(missing) if sentence]


def _names_device(sentence: str) -> bool:
    return any(mention.finding is Finding.SUPPORT_DEVICES for mention in mentions(sentence))


def _recommendations(prior: str) -> Iterator[str]:
    for section in split_sections(prior):
        if section.kind not in (SectionKind.INDICATION, SectionKind.COMPARISON):
            for sentence in section_sentences(prior, section):
                listed = section.kind is SectionKind.RECOMMENDATION and not re.match(
                    r"(?i)no|nil", sentence.text
                )
                if listed or any(s is not Status.NEGATIVE for _, _, s in judge(_FOLLOW_UP, sentence.text)):
                    yield sentence.text
