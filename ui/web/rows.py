"""The list of findings: each row's chips, and what the filter and the check make of it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from suremed.composing.composer import Composer
from suremed.composing.rows import Report, Row
from suremed.domain.observation import Age, Bone, Change, Concept, Device, Presence, Severity, Zone
from suremed.domain.result import Claim, PriorSentence, Reason, Verdict
from suremed.language.wording import grade
from ui.web.markup import render

_ZONES = (Zone.LOWER, Zone.MIDDLE, Zone.UPPER, Zone.APICAL, Zone.PERIHILAR)
_COURSES = {Change.UNCHANGED: "U", Change.BETTER: "B", Change.WORSE: "W", Change.RESOLVED: "G"}
_MOVES = {Change.UNCHANGED: "U", Change.ADVANCED: "A", Change.RETRACTED: "T", Change.RESOLVED: "G"}
_ANY_FIELDS = frozenset({"side", "zones", "severity", "detail"})


class Chip(NamedTuple):
    field: str
    name: str
    key: str
    value: str
    options: dict[str, str]
    """Labels by value. A chip with none takes a length."""


class Score(NamedTuple):
    standing: str
    """Kept, pruned or unverified, in lower case."""
    similarity: float | None
    threshold: float | None


def render_rows(composer: Composer, report: Report) -> str:
    result, rows = composer.result, composer.rows(report)
    judged = bool(result and result.estimates)
    asked = {id(row.prior.sentence) for row in rows if row.prior}
    sentences = (result and result.sentences) or ()
    return render(
        "rows",
        rows=rows,
        leading=composer.leading_rows,
        other_priors=[s for s in composer.prior_sentences if judged and s.findings and id(s) not in asked],
        unbacked=composer.unbacked(report),
        estimates={estimate.concept: estimate for estimate in result.estimates} if result else {},
        claims={sentence.text: sentence.claims for sentence in sentences},
        doubts=[
            (s.text, _worst(s.claims))
            for s in sentences
            if s.text in report.findings and _is_doubted_denial(s.claims)
        ],
        judged=judged,
        compares=bool(composer.prior_sentences),
        pieces=_pieces,
        chips=_chips,
        courses=_courses,
        score=_score,
        claim_on=_claim_on,
    )


def _pieces(row: Row) -> Iterator[tuple[str, str]]:
    """The row's sentence in runs, each marked as its `name`, as `unconfirmed`, as both or as neither."""
    spans = (span for name in ("severity", "detail", "tip") for span in row.mention.spans.get(name, ()))
    marked = [
        (row.mention.noun, "name"),
        *((s, "unconfirmed") for s in spans if s.of(row.text) in row.unconfirmed),
    ]
    for start, end in pairwise(sorted({0, len(row.text), *(edge for span, _ in marked for edge in span)})):
        yield row.text[start:end], " ".join(kind for span, kind in marked if span.start <= start < span.end)


def _courses(row: Row) -> list[tuple[Change, str, str]]:
    """Each answer that the row takes, with its label and key."""
    if row.mention.advice:
        return [(Change.UNCHANGED, "Repeat", "U")]
    device = row.mention.is_device
    labels = {Change.RESOLVED: "Removed"} if device else {}
    return [(c, labels.get(c, c.capitalize()), key) for c, key in (_MOVES if device else _COURSES).items()]


def _chips(row: Row, compares: bool) -> list[Chip]:
    """Those that the row's concept has, but for the side. A prior's row has buttons for the change."""
    m = row.mention
    fields = set() if m.advice or not m.seen else m.concept.fields if m.concept else _ANY_FIELDS
    zone, size = " and ".join(m.zones), f"{m.detail:g}" if isinstance(m.detail, float) else ""
    kinds = list(Device if m.is_device else Bone if m.concept is Concept.FRACTURE else ())
    chips = [
        Chip("side", "side", "R, L, O", m.side or "", {"right": "R", "left": "L", "bilateral": "O"}),
        Chip("zones", "zone", "Z", zone, {each: each for each in filter(None, (*_ZONES, zone))}),
        Chip("severity", "degree", "1 to 4", m.severity or "", {s: grade(m.concept, s) for s in Severity}),
        Chip("detail", "kind", "K", size or str(m.detail or ""), {kind: kind for kind in kinds}),
    ]
    shown = [chip for chip in chips if chip.field in fields]
    if m.seen and (
        "distance" in m.spans or m.detail is Device.ENDOTRACHEAL_TUBE or (size and "detail" not in fields)
    ):
        shown.append(Chip("detail", "length", "M", size, {}))
    if m.seen and (m.age or m.concept is Concept.FRACTURE):
        shown.append(Chip("age", "age", "H", m.age or "", {age: age for age in Age}))
    if not (row.prior or m.advice) and (compares or m.change):
        options = {Change.NEW: "new"} | {change: label.lower() for change, label, _ in _courses(row)}
        shown.append(
            Chip("change", "change", "N, U, B, W, G", m.change or "", {str(c): options[c] for c in options})
        )
    if m.status is Presence.POSSIBLE and row.passage:
        shown.append(
            Chip("status", "certainty", "P", m.status, {"possible": "possible", "present": "certain"})
        )
    return shown


def _score(sentence: PriorSentence, row: Row | None = None) -> Score:
    """The filter's word on the row's own finding. The model cannot see where a tip lies."""
    mention = row.prior.mention if row and row.prior else None
    finding = mention.concept.finding if mention and mention.concept else None
    similarity = sentence.scores.get(finding, sentence.similarity) if finding else sentence.similarity
    reason = sentence.verdicts.get(finding, sentence.reason) if finding else sentence.reason
    if reason is Reason.CANNOT_VERIFY or (
        mention and (finding not in sentence.findings or "tip" in mention.spans)
    ):
        return Score("unverified", None, None)
    return Score("kept" if sentence.kept else "pruned", similarity, sentence.threshold)


def _claim_on(row: Row, claims: list[Claim]) -> Claim | None:
    """The check's verdict on a finding of the draft."""
    own = [c for c in claims if (c.observation and c.observation.concept) is row.mention.concept]
    return _worst(own) if own else None


def _worst(claims: list[Claim]) -> Claim:
    return max(claims, key=lambda claim: list(Verdict).index(claim.verdict))


def _is_doubted_denial(claims: list[Claim]) -> bool:
    denials = (claim for claim in claims if claim.observation and not claim.observation.seen)
    return any(claim.verdict in (Verdict.DOUBTFUL, Verdict.CONTRADICTED) for claim in denials)
