"""Checks on a report before it is signed."""

import re
from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum

from pydantic import BaseModel, ConfigDict

from suremed.domain.observation import NEEDS_ACTION, Age, Change, Concept, Severity
from suremed.domain.result import Band, Result
from suremed.domain.vocabulary import Side
from suremed.language.mention import SHADOWS, Mention
from suremed.language.reading import compares, read
from suremed.language.sections import SectionKind, split_sections
from suremed.language.sentences import section_sentences, split_sentences
from suremed.language.tagging import MASK, tags_of
from suremed.reports.labeller import label_report


class CheckKind(StrEnum):
    CRITICAL = "critical"
    CONTRADICTION = "contradiction"
    SIDE_MISMATCH = "side mismatch"
    COMPARISON_WITHOUT_PRIOR = "comparison without prior"
    LIKELY_FINDING_OMITTED = "likely finding omitted"
    SUSPICION_DENIED = "suspicion denied"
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


_Said = list[tuple[str, Mention]]
_FIELD = r"\[[^\[\]]{0,40}\]"
_PLACEHOLDER = re.compile(rf"{MASK}|{_FIELD}|\*{{3}}")
_NODULES = (Concept.LUNG_LESION, Concept.MASS, Concept.GRANULOMA)
_ONLY_AIRSPACE = (Concept.LUNG_OPACITY, Concept.CONSOLIDATION)


def check_report(
    findings: str,
    impression: str,
    result: Result | None = None,
    priors: Sequence[str] = (),
    declined: Collection[Concept] = (),
    undecided: Sequence[str] = (),
) -> list[Check]:
    """Everything that the reader should look at again before signing, and last the critical findings.

    `result` is the pipeline's output for the study. `priors` are the prior reports' texts; without them
    the prior sentences of `result` are used, pruned or not. What the reader was shown and has `declined`
    is no omission. `undecided` are prior sentences whose findings the reader has not yet ruled on.
    """
    body, summary = ([sentence.text for sentence in split_sentences(text)] for text in (findings, impression))
    sentences = list(dict.fromkeys(body + summary))
    said = _said(sentences)
    if not priors and result and result.prior_sentences:
        priors = ["\n\n".join(sentence.text for sentence in result.prior_sentences)]
    checks = [*_contradictions(said), *_side_mismatches(_said(body), _said(summary))]
    if priors:
        checks += _unaddressed(sentences, said, priors)
    else:
        problem = "This compares, but there is no prior"
        checks += [_check(CheckKind.COMPARISON_WITHOUT_PRIOR, problem, s) for s in sentences if compares(s)]
    if result:
        checks += [*_left_behind(body, summary, result), *_against_the_model(said, result, declined)]
    quoted = {sentence for check in checks for sentence in check.sentences}
    problem = "The report does not say how this has changed"
    checks += [
        _check(CheckKind.PRIOR_UNADDRESSED, problem, s) for s in dict.fromkeys(undecided) if s not in quoted
    ]
    problem = "A field is still to be filled in"
    checks += [_check(CheckKind.PLACEHOLDER, problem, s) for s in sentences if _PLACEHOLDER.search(s)]
    if not summary:
        checks.append(Check(kind=CheckKind.EMPTY_IMPRESSION, message="The Impression is empty."))
    critical = {mention.critical: sentence for sentence, mention in reversed(said) if mention.critical}
    checks += [
        _check(CheckKind.CRITICAL, f"Critical finding, {kind}", critical[kind]) for kind in reversed(critical)
    ]
    return list({check.message: check for check in checks}.values())


def critical_findings(findings: str, impression: str = "") -> list[str]:
    """The kinds of critical finding that the text affirms or suspects."""
    said = _said([sentence.text for text in (findings, impression) for sentence in split_sentences(text)])
    return list(dict.fromkeys(mention.critical for _, mention in said if mention.critical))


def open_fields(text: str) -> list[str]:
    """The `[fields]` of a macro that are still to be filled in. A report that has one cannot be signed."""
    return list(dict.fromkeys(re.findall(_FIELD, text)))


def _check(kind: CheckKind, problem: str, *sentences: str) -> Check:
    quoted = " and ".join(f"“{sentence}”" for sentence in sentences)
    return Check(kind=kind, message=f"{problem}: {quoted}", sentences=list(sentences))


def _said(sentences: Sequence[str]) -> _Said:
    """Each different thing that the sentences say, with the first sentence that says it."""
    first: dict[object, tuple[str, Mention]] = {}
    for sentence in sentences:
        for m in read(sentence):
            name = m.observation or (m.status, m.side, m.organ, m.age, m.words)
            first.setdefault((name, m.limited, m.critical), (sentence, m))
    return list(first.values())


def _contradictions(said: _Said) -> Iterator[Check]:
    denials = [pair for pair in said if not pair[1].seen]
    reported = set()
    for sentence, claim in said:
        others = (s for s, denial in denials if s != sentence and _contradicts(denial, claim))
        if (name := claim.concept or claim.name.of(sentence).capitalize()) not in reported and (
            denial := next(others, None)
        ):
            reported.add(name)
            yield _check(CheckKind.CONTRADICTION, f"{name} is both stated and denied", sentence, denial)


def _contradicts(denial: Mention, claim: Mention) -> bool:
    """Radiologists write "no acute disease" beside mild atelectasis, and remove one tube of several."""
    slight = claim.concept is Concept.ATELECTASIS and (
        claim.severity in (Severity.MINIMAL, Severity.MILD) or claim.words
    )
    if slight and (denial.age or denial.concept in _ONLY_AIRSPACE):
        return False
    return denial.rules_out(claim) and not (denial.change and (claim.is_device or claim.change))


def _side_mismatches(body: _Said, summary: _Said) -> Iterator[Check]:
    described = [(sentence, mention) for sentence, mention in body if mention.seen and mention.side]
    for conclusion, claim in summary:
        same = [pair for pair in described if pair[1].is_like(claim)]
        if (
            claim.concept in SHADOWS and not same
        ):  # An opacity in the Findings is a pneumonia in the Impression.
            same = [pair for pair in described if pair[1].concept in SHADOWS]
        sides = {side for _, mention in same for side in _spelled_out(mention.side)}
        if claim.seen and claim.side and same and not _spelled_out(claim.side) <= sides:
            yield _check(
                CheckKind.SIDE_MISMATCH,
                "Findings and Impression give different sides",
                same[0][0],
                conclusion,
            )


def _spelled_out(side: Side | None) -> set[Side | None]:
    return {Side.LEFT, Side.RIGHT} if side is Side.BILATERAL else {side}


def _left_behind(body: list[str], summary: list[str], result: Result) -> Iterator[Check]:
    """A drafted sentence of the Impression whose finding the reader has since changed in the Findings."""
    described = {mention.observation for sentence in body for mention in read(sentence)}
    for sentence in (sentence for sentence in summary if sentence in (result.impression or "")):
        if any(m.seen and m.concept and m.observation not in described for m in read(sentence)):
            problem = "The Impression still has this, but the Findings differ"
            yield _check(CheckKind.IMPRESSION_LEFT_BEHIND, problem, sentence)


def _against_the_model(said: _Said, result: Result, declined: Collection[Concept]) -> Iterator[Check]:
    stated = {mention.concept for _, mention in said if mention.seen}
    stated |= {Concept.LUNG_OPACITY} if stated & SHADOWS else set()
    stated |= {Concept(concept.finding) for concept in stated if concept and concept.finding}

    def denial_of(concept: Concept | None) -> str:
        plain = (s for s, m in said if concept in m.denies and not (m.limited or m.change))
        resolved = any(m.concept is concept and m.change for _, m in said)
        return "" if resolved or concept in stated else next(plain, "")

    def still_open(concept: Concept | None, prior: str, denial: str) -> bool:
        """Not an old fracture beside "nothing acute", nor the pneumonia in an opacity that has gone."""
        own = next((m for m in read(prior) if m.concept is concept), None)
        if own and own.age is Age.OLD and all(m.age is Age.ACUTE for m in read(denial)):
            return False
        signs = [m for m in read(prior) if m.seen and not m.interprets]
        answered = all(any(m.change and m.may_be(sign) for _, m in said) for sign in signs)
        return not (own and own.interprets and answered)

    for question in result.open:
        denial = denial_of(question.concept)
        if question.prior and denial and still_open(question.concept, question.prior, denial):
            problem = "This denies what a prior states, without saying that it has resolved"
            yield _check(CheckKind.PRIOR_UNADDRESSED, problem, denial, question.prior)
    for estimate in (e for e in result.estimates if e.assessed and e.probability >= e.threshold):
        concept, chance = estimate.concept, f"a probability of {estimate.probability:.0%}"
        if (
            concept.finding == concept
            and estimate.band is not Band.POSSIBLE
            and concept not in {*stated, *declined}
        ):
            message = f"The image model gives {concept} {chance}, but the report does not state it."
            yield Check(kind=CheckKind.LIKELY_FINDING_OMITTED, message=message)
        elif concept.urgency in NEEDS_ACTION and (denial := denial_of(concept)):
            yield _check(
                CheckKind.SUSPICION_DENIED, f"The image model suspects {concept}, with {chance}", denial
            )


def _unaddressed(report: list[str], said: _Said, priors: Sequence[str]) -> Iterator[Check]:
    """A nodule, a device or a recommendation of a prior, of which the report says nothing at all."""
    earlier = [
        pair for pair in _said([s.text for p in priors for s in label_report(p).sentences]) if pair[1].seen
    ]
    nodules = [sentence for sentence, mention in earlier if mention.concept in _NODULES[:2]]
    if nodules and not any(mention.concept in _NODULES for _, mention in said):
        yield _check(CheckKind.PRIOR_UNADDRESSED, "A prior nodule or mass is not mentioned", nodules[0])
    devices = [mention for _, mention in said if mention.is_device]
    for sentence, device in earlier:
        if device.is_device and not any(device.is_like(each) for each in devices):
            yield _check(CheckKind.PRIOR_UNADDRESSED, "A prior device is not mentioned", sentence)
    if not any(tag.is_("advice") or tag.words == "ct" for sentence in report for tag in tags_of(sentence)):
        moved = [device for device in devices if device.change not in (None, Change.UNCHANGED)]
        settled = {s for s, mention in earlier if any(map(mention.is_like, moved))}
        advised = [sentence for sentence, mention in earlier if mention.advice and sentence not in settled]
        for sentence in dict.fromkeys([*advised, *(s for prior in priors for s in _recommendations(prior))]):
            yield _check(CheckKind.PRIOR_UNADDRESSED, "A prior recommendation is not addressed", sentence)


def _recommendations(prior: str) -> Iterator[str]:
    for section in split_sections(prior):
        if section.kind is SectionKind.RECOMMENDATION:
            yield from (
                s.text for s in section_sentences(prior, section) if not re.match(r"(?i)no|nil", s.text)
            )
