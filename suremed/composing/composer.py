"""One study's template, draft and priors, and the rows that they make of a report."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from suremed.composing.passages import Passage, inserted, passages
from suremed.composing.rows import COPIED, UNCONFIRMED, Report, Row, State
from suremed.composing.template import Blocked, Template, blocked_by, withdrawn
from suremed.domain.observation import NEEDS_ACTION, Change, Concept, Observation, Presence
from suremed.domain.result import Author, Band, PriorSentence, Result, Verdict
from suremed.domain.vocabulary import Side
from suremed.drafting.open_findings import PriorFinding, prior_findings
from suremed.language.editing import edit, keeping, without
from suremed.language.impression import write_impression
from suremed.language.mention import Mention
from suremed.language.reading import is_normal, read
from suremed.language.wording import write

_COUNTED = (Concept.LUNG_LESION, Concept.MASS, Concept.GRANULOMA)
"""A chest can have many of these, so one of another size is another one."""
_COMPARED = 50
"""How many of the report's mentions of a concept a row is matched against."""

_Said = dict[Concept | None, list[tuple[Passage, Mention]]]


class Composer:
    """`result` is None with the model off or its draft hidden. The priors are asked all the same."""

    def __init__(
        self,
        template: str,
        result: Result | None,
        priors: Sequence[PriorSentence] = (),
        macros: Mapping[str, str] | None = None,
    ) -> None:
        self.macros = macros or {}
        self._template = template
        self.result = result
        self.prior_sentences = result.prior_sentences if result else priors
        self._sentences = (result and result.sentences) or []
        self._verbatim = any(sentence.author is Author.OTHER for sentence in self._sentences)
        self.rows = lru_cache(maxsize=8)(self._rows)
        """The priors' findings, then the draft's, then the reader's. A row keeps its place once decided."""

    @cached_property
    def template(self) -> Template:
        return Template(self._template)

    @cached_property
    def opening(self) -> Report:
        """Another model's draft as it came, or our own draft's stated findings in the reader's template."""
        if not self.result or (self.result.sentences is None and not self.result.failure):
            return Report()
        if self._verbatim:
            return Report(self.result.draft or "")
        text = self.template.text
        for sentence in self._sentences:
            if any(map(self._opens_with, read(sentence.text))):
                text = inserted(text, keeping(sentence.text, self._opens_with))
        return Report(withdrawn(text, self.blocked(Report(text)), is_normal))

    @property
    def leading_rows(self) -> int:
        """How many rows the priors and the draft's findings take, at the top of the list."""
        return len(self._priors) + sum(state is not State.OPEN for state, _, _ in self._offers)

    def _opens_with(self, drafted: Mention) -> bool:
        """Not with "bilateral effusions" if a prior has each side's own row, whose answers will say it."""
        sides = {prior.mention.side for prior in self._priors.values() if prior.mention.may_be(drafted)}
        return drafted.status is Presence.PRESENT and not {Side.LEFT, Side.RIGHT} <= sides

    def blocked(self, report: Report) -> Blocked:
        """Which of the template's denials the report cannot hold."""
        waiting = (row for row in self.rows(report) if row.undecided and not row.passage)
        return blocked_by(stated_in(report.findings), [m for row in waiting for m in _with_readings(row)])

    def impression(self, report: Report) -> str:
        if (
            self._verbatim
            and self.result
            and self.result.impression
            and report.findings == self.opening.findings
        ):
            return self.result.impression
        denials = _denied_in(report.findings)
        waiting = (row for row in self.rows(report) if row.undecided and not row.mention.advice)
        anything_open = any(
            row.prior or not any(m.rules_out(row.mention) for m in denials) for row in waiting
        )
        return write_impression([passage.text for passage in passages(report.findings)], anything_open)

    def unanswered(self, report: Report) -> list[str]:
        """The model's suggestions that would need action, and that the report neither states nor denies."""
        denials = _denied_in(report.findings)
        return [
            row.text
            for row in self.rows(report)
            if row.state is State.SUGGESTED
            and (not row.mention.concept or row.mention.concept.urgency in NEEDS_ACTION)
            and not any(denial.rules_out(row.mention) for denial in denials)
        ]

    def unbacked(self, report: Report) -> list[str]:
        """The template's statements in the report that the model has not ruled on."""
        ruled_out = (
            {e.concept for e in self.result.estimates if e.band is Band.DENIED} if self.result else set()
        )
        own = (passage for passage in passages(report.findings) if self.template.has(passage.text))
        return [p.text for p in own if not all(m.concept in ruled_out for m in p.mentions)]

    @cached_property
    def _priors(self) -> dict[str, PriorFinding]:
        found: dict[str, PriorFinding] = {}
        counts: Counter[str] = Counter()
        for prior in prior_findings(self.prior_sentences):
            o = prior.mention.observation
            name = (
                " ".join(map(str, filter(None, (o.concept, o.side, *o.zones, o.detail))))
                if o
                else prior.sentence.text
            )
            counts[name] += 1
            found[f"prior: {name[:500]}" + f" {counts[name]}" * (counts[name] > 1)] = prior
        return found

    @cached_property
    def _offers(self) -> list[tuple[State, str, Mention]]:
        """The draft's findings, the stated and the critical first, and what the image leaves open."""
        drafted = [(s.text, m) for s in self._sentences for m in read(s.text) if m.seen and not m.interprets]
        drafted.sort(key=lambda pair: (pair[1].status is Presence.POSSIBLE, not pair[1].critical))
        claims = (claim for sentence in self._sentences for claim in sentence.claims if claim.observation)
        refuted = {claim.observation for claim in claims if claim.verdict is Verdict.CONTRADICTED}
        offers = [
            (State.DROPPED if m.observation in refuted else State.SUGGESTED, _stated_alone(text, m))
            for text, m in drafted
        ]
        questions = (q.concept for q in (self.result.open if self.result else ()) if not q.prior)
        offers += [(State.OPEN, write(Observation(concept=concept))) for concept in questions if concept]
        asked = [prior.mention for prior in self._priors.values()][:_COMPARED]
        return [
            (state, text, mention)
            for state, text in offers
            for mention in read(text)[:1]
            if not any(mention.may_be(each) for each in asked)
        ]

    def _rows(self, report: Report) -> list[Row]:
        said: _Said = defaultdict(list)
        for passage in passages(report.findings):
            for mention in (m for m in passage.mentions if m.told and not m.interprets):
                said[mention.concept].append((passage, mention))
        rows = list(self._prior_rows(report, said))
        counts: Counter[str] = Counter()

        def key(mention: Mention) -> str:
            name = mention.concept or "Other"
            counts[name] += 1
            return f"{name} {counts[name]}"

        for state, text, offered in self._offers:
            alike = [pair for pair in said[offered.concept] if offered.concept or pair[1].may_be(offered)]
            if pair := max(alike[:_COMPARED], key=lambda pair: _likeness(offered, pair[1]), default=None):
                said[offered.concept].remove(pair)
                rows.append(Row(key(offered), State.STATED, pair[0].text, pair[1], pair[0]))
            else:
                name = key(offered)
                rows.append(Row(name, State.DROPPED if name in report.marks else state, text, offered))
        rest = sorted(
            (pair for each in said.values() for pair in each), key=lambda p: (p[0].start, p[1].extent)
        )
        return rows + [
            Row(key(mention), State.STATED, passage.text, mention, passage) for passage, mention in rest
        ]

    def _prior_rows(self, report: Report, said: _Said) -> Iterator[Row]:
        """Each prior finding takes the mention most like it out of `said`, the best matches first."""
        pairs = [
            (_likeness(prior.mention, pair[1]), key, pair)
            for key, prior in self._priors.items()
            for pair in said[prior.mention.concept][:_COMPARED]
            if answers(pair[1], prior.mention)
        ]
        taken: dict[str, tuple[Passage, Mention]] = {}
        for _, key, pair in sorted(pairs, key=lambda each: each[0], reverse=True):
            if key not in taken and pair in said[pair[1].concept][:_COMPARED]:
                said[pair[1].concept].remove(taken.setdefault(key, pair))
        drafted = " ".join(sentence.text for sentence in self._sentences)
        for key, prior in self._priors.items():
            if key not in taken:
                state = State.DROPPED if key in report.marks else State.ASKED
                yield Row(key, state, prior.sentence.text, prior.mention, prior=prior)
                continue
            passage, mention = taken[key]
            waits = not mention.change and (COPIED + key in report.marks or passage.text[:-1] in drafted)
            carried = _measures(passage.text, mention) if UNCONFIRMED + key in report.marks else []
            unconfirmed = (words for words in carried if words.lower() in prior.sentence.text.lower())
            yield Row(
                key,
                State.ASKED if waits else State.STATED,
                passage.text,
                mention,
                passage,
                prior,
                (*unconfirmed,),
            )


def stated_in(findings: str) -> list[Mention]:
    return [mention for passage in passages(findings) for mention in passage.mentions if mention.seen]


def _denied_in(findings: str) -> list[Mention]:
    return [mention for passage in passages(findings) for mention in passage.mentions if not mention.seen]


def _with_readings(row: Row) -> list[Mention]:
    return [row.mention, *(mention for mention in read(row.text) if mention.interprets and mention.seen)]


def _stated_alone(sentence: str, mention: Mention) -> str:
    """A suggestion as the report would have it: in the draft's words where they can stand by themselves."""
    for other in reversed(read(sentence)):
        if other.extent != mention.extent and not other.interprets and other in read(sentence):
            sentence = without(sentence, other) or sentence
    alone = [each for each in read(sentence) if not each.interprets]
    stated = edit(sentence, alone[0], "status", Presence.PRESENT) if len(alone) == 1 else None
    return stated or (
        write(mention.observation.but(status=Presence.PRESENT)) if mention.observation else sentence
    )


def answers(mention: Mention, prior: Mention) -> bool:
    """Whether the report's mention is about the prior's finding. When in doubt, the prior still asks."""
    if not mention.may_be(prior) or mention.change is Change.NEW:
        return False
    if mention.side and prior.side and mention.side is not prior.side:
        return False
    return bool(mention.change) or mention.concept not in _COUNTED or mention.detail == prior.detail


def _likeness(one: Mention, other: Mention) -> tuple[int, int]:
    same = sum(
        getattr(one, name) == getattr(other, name) for name in ("side", "zones", "detail", "severity", "age")
    )
    return same, len(one.words & other.words) - len(one.words ^ other.words)


def _measures(sentence: str, mention: Mention) -> list[str]:
    spans = (span for name in ("severity", "detail", "tip") for span in mention.spans.get(name, ()))
    return [span.of(sentence) for span in spans] if mention.seen else []
