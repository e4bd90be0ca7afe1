"""What a chip, a key or a few letters do to a report."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from suremed.composing.carrying import carried, copied, counterpart, gone, is_dependent
from suremed.composing.composer import Composer, answers, stated_in
from suremed.composing.passages import inserted, passages, replaced
from suremed.composing.rows import COPIED, UNCONFIRMED, Report, Row, State
from suremed.composing.shorthand import expand
from suremed.composing.template import blocked_by, withdrawn
from suremed.domain.errors import SuremedError
from suremed.domain.observation import Age, Bone, Change, Concept, Device, Presence, Severity, Zone
from suremed.domain.result import PriorSentence
from suremed.domain.vocabulary import Side
from suremed.language.editing import edit, remeasured, without
from suremed.language.mention import Span
from suremed.language.reading import read

_LOG_NAMES = {"zones": "zone", "status": "certainty"}
_KINDS: dict[str, type[StrEnum]] = {"side": Side, "zones": Zone, "severity": Severity, "change": Change}
_KINDS |= {"age": Age, "status": Presence}
_SAME = {"removed": "resolved", "both": "bilateral", "small": "mild", "large": "severe", "trace": "minimal"}
_SAME |= {"healed": "old"}
_LENGTHS = re.compile(r"(\d*\.?\d+) ?(cm|mm)?(?:,? (?:previously|was|from) (\d*\.?\d+) ?(cm|mm)?)?", re.I)
_MOST_AT_ONCE = 100
_RATIO = re.compile(r"The cardiothoracic ratio is \d\.\d\d\.")


class Refused(SuremedError):
    """The command was not carried out, and the report is as it was."""


class Declined(Refused):
    """The sentence cannot take that change word for word. `at` is where the reader can make it."""

    def __init__(self, row: Row, field: str) -> None:
        super().__init__("That would reword the sentence. Change it in the text.")
        span = row.mention.spans.get(field, (row.mention.extent,))[0]
        self.at = Span(*(row.passage.start + end for end in span)) if row.passage else None


class Verb(StrEnum):
    ADD = "add"
    TAKE = "take"
    DROP = "drop"
    SET = "set"
    ALL_UNCHANGED = "all unchanged"
    REST_NORMAL = "rest normal"
    ALL_NORMAL = "all normal"
    RATIO = "ratio"
    TIDY = "tidy"
    """Withdraw the template's denials that typed text contradicts."""


class Command(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    verb: Verb
    row: str = ""
    """The row's key."""
    field: Literal["side", "zones", "severity", "change", "detail", "age", "status"] = "side"
    value: str = Field(default="", max_length=20_000)
    """A field's value, the shorthand to add, or the ratio. Empty clears a field."""
    literal: bool = False
    """Add the words as they were typed."""


class Step(NamedTuple):
    """One entry of the edit log."""

    kind: str
    target: str
    before: str
    after: str


class _Length(NamedTuple):
    now: float
    before: float | None


Done = tuple[Report, list[Step]]


def carry_out(composer: Composer, report: Report, command: Command) -> Done:
    """Any denial that a command contradicts goes, and the template's come back when they hold again."""
    after, steps = _VERBS[command.verb](composer, report, command)
    known = {mention.observation for mention in stated_in(report.findings)} - {None}
    old = {passage.text for passage in passages(report.findings)}
    fresh = (m for p in passages(after.findings) if p.text not in old for m in p.mentions)
    claims = [mention for mention in fresh if mention.seen and mention.observation not in known]
    text = withdrawn(after.findings, lambda denial: any(map(denial.rules_out, claims)))
    text = withdrawn(text, blocked_by(stated_in(text)), composer.template.has)
    text = composer.template.refitted(
        text, composer.blocked(report), composer.blocked(after._replace(findings=text))
    )
    return after._replace(findings=text), steps


def _add(composer: Composer, report: Report, command: Command) -> Done:
    """It never takes another sentence's place: a report holds any number of findings of one kind."""
    added = passages(expand(command.value, composer.macros, literal=command.literal))
    if not added:
        raise Refused("Type a few letters of the finding, such as “sm r eff”.")
    text, steps = report.findings, []
    for passage in added:
        text = inserted(text, passage.text)
        steps.append(
            Step("added", next((m.concept for m in passage.mentions if m.concept), ""), "", passage.text)
        )
    return report._replace(findings=text), steps


def _take(composer: Composer, report: Report, command: Command) -> Done:
    """Take a suggestion, answer a prior "unchanged", or confirm a carried size or tip."""
    row = _row(composer, report, command.row)
    if row.prior and row.state is not State.STATED:
        return _answer(composer, report, row, Change.UNCHANGED)
    if row.passage:
        steps = [_step("confirmed", row, row.text)] if row.unconfirmed else []
        return report._replace(marks=report.marks - {UNCONFIRMED + row.key}), steps
    taken = Report(inserted(report.findings, row.text), report.marks - {row.key})
    return taken, [_step("suggestion taken", row, row.text)]


def _drop(composer: Composer, report: Report, command: Command) -> Done:
    row = _row(composer, report, command.row)
    if row.state is State.DROPPED:
        return report, []
    kind = "removed" if row.passage else "prior dismissed" if row.prior else "suggestion dropped"
    return Report(_cut(report, row), report.marks | {row.key}), [_step(kind, row, "")]


def _set(composer: Composer, report: Report, command: Command) -> Done:
    """On a suggestion it also takes it, and on a prior's finding it first copies the prior's sentence."""
    row, field, steps = _row(composer, report, command.row), command.field, list[Step]()
    value = _value(row, command)
    if field == "change" and row.prior and value:
        if value in (Change.RESOLVED, Change.ADVANCED, Change.RETRACTED) and not row.mention.advice:
            report = _without_advice(composer, report, row.prior.sentence)
            row = _row(composer, report, row.key)
        return _answer(composer, report, row, value)
    if not row.passage:
        report, steps = (
            _answer(composer, report, row, None) if row.prior else _take(composer, report, command)
        )
        row = _row(composer, report, row.key)
    if value is Change.RESOLVED:
        resolved = gone(row.text, row.mention)
        return report._replace(findings=inserted(_cut(report, row), resolved)), [
            *steps,
            _step(field, row, resolved),
        ]
    sentence, marks = _edited(row, field, value), report.marks
    assert row.passage
    mention = read(sentence)[read(row.text).index(row.mention)]
    if row.prior and not answers(mention, row.prior.mention):
        # It has moved, so it is not the prior's finding, nor an answer to any other that still asks.
        sentence = edit(sentence, mention, "change", None) or sentence if field != "change" else sentence
        marks |= {COPIED + each.key for each in composer.rows(report) if each.prior and not each.passage}
    step = _step(_LOG_NAMES.get(field, field), row, sentence)
    return Report(replaced(report.findings, row.passage, sentence), marks), [*steps, step]


def _without_advice(composer: Composer, report: Report, sentence: PriorSentence) -> Report:
    """Drop "and should be retracted", once the only finding of its sentence has moved or gone."""
    rows = [row for row in composer.rows(report) if row.prior and row.prior.sentence is sentence]
    advice = [row for row in rows if row.mention.advice]
    if len(rows) - len(advice) != 1:
        return report
    for row in advice:
        report, _ = _drop(composer, report, Command(verb=Verb.DROP, row=row.key))
    return report


def _edited(row: Row, field: str, value: Any) -> str:
    if isinstance(value, _Length):
        earlier = row.prior.mention.detail if row.prior else None
        before = value.before or (earlier if isinstance(earlier, float) else None)
        sentence = remeasured(row.text, row.mention, value.now, before)
    else:
        sentence = edit(row.text, row.mention, field, value)
    if sentence is None or not row.passage or len(read(sentence)) != len(read(row.text)):
        raise Declined(row, field)
    return sentence


def _answer(composer: Composer, report: Report, row: Row, change: Change | None) -> Done:
    """Say how a prior's finding has changed. Its words replace the draft's, or a "resolved"."""
    assert row.prior
    marks = report.marks - {row.key, COPIED + row.key}
    kept = (
        row.passage and row.mention.seen and (row.state is State.STATED or COPIED + row.key in report.marks)
    )
    if change is Change.RESOLVED and not row.mention.advice:
        sentence = gone(row.text, row.mention) if kept else gone(row.prior.sentence.text, row.prior.mention)
        text = inserted(_cut(report, row), sentence)
    elif change is Change.RESOLVED:
        return _drop(composer, report, Command(verb=Verb.DROP, row=row.key))
    elif kept and row.passage:
        sentence = row.text if row.mention.advice else _edited(row, "change", change)
        text = replaced(report.findings, row.passage, sentence)
    else:
        others = [
            r
            for r in composer.rows(report)
            if r.prior and r.prior.sentence is row.prior.sentence and r is not row
        ]
        others = [r for r in others if not r.passage and r.state is State.ASKED]
        sentence = copied(row.prior, [r.mention for r in others])
        sentence = carried(sentence, row.prior.mention, change)
        own = counterpart(sentence, row.prior.mention)
        if change and not (own and (own.change is change or own.advice)):
            sentence = f"{sentence[:-1]} ({change})."
        text = inserted(_cut(report, row), sentence)
        others = [r for r in others if counterpart(sentence, r.mention)]
        marks |= {mark + r.key for r in others for mark in (COPIED, UNCONFIRMED)}
        marks |= {UNCONFIRMED + row.key} | ({COPIED + row.key} if change is None else set())
    return Report(text, marks), [_step("carried", row, sentence)]


def _all_unchanged(composer: Composer, report: Report, _: Command) -> Done:
    steps, asked = [], [row.key for row in composer.rows(report) if row.state is State.ASKED]
    if len(asked) > _MOST_AT_ONCE:
        raise Refused(f"The priors have more than {_MOST_AT_ONCE} findings. Answer them one by one.")
    for key in asked:
        if (row := _row(composer, report, key)).state is State.ASKED:
            if not (COPIED + key in report.marks and is_dependent(row.text, row.mention)):
                with suppress(Declined):  # Its words are in the report all the same.
                    report, more = _answer(composer, report, row, Change.UNCHANGED)
                    steps += more
            report = report._replace(marks=report.marks - {COPIED + key})
    return report, steps


def _rest_normal(composer: Composer, report: Report, _: Command) -> Done:
    """Drop what the model suggests or leaves open, and complete the template. The priors still ask."""
    waiting = [row for row in composer.rows(report) if row.undecided and not row.prior]
    report = Report(report.findings, report.marks | {row.key for row in waiting})
    findings = composer.template.completed(report.findings, composer.blocked(report))
    return report._replace(findings=findings), [_step("suggestion dropped", row, "") for row in waiting]


def _all_normal(composer: Composer, report: Report, command: Command) -> Done:
    """As well, remove the findings that the draft stated. The reader's own stay."""
    drafted = {passage.text for passage in passages(composer.opening.findings)}
    stated = [row for row in composer.rows(report) if row.passage and row.text in drafted]
    findings = report.findings
    for passage in sorted({row.passage for row in stated if row.passage}, key=lambda each: -each.start):
        findings = replaced(findings, passage, "")
    marks = report.marks | {row.key for row in stated if not row.prior}
    report, more = _rest_normal(composer, Report(findings, marks), command)
    return report, [_step("removed", row, "") for row in stated] + more


def _ratio(_: Composer, report: Report, command: Command) -> Done:
    sentence = f"The cardiothoracic ratio is {command.value}."
    if not _RATIO.fullmatch(sentence):
        raise Refused(
            "There is no cardiothoracic ratio to put in. On a frontal film, drag the ends of its lines."
        )
    old = next((passage for passage in passages(report.findings) if _RATIO.fullmatch(passage.text)), None)
    findings = replaced(report.findings, old, sentence) if old else inserted(report.findings, sentence)
    return report._replace(findings=findings), [Step("ratio", "", old.text if old else "", sentence)]


def _row(composer: Composer, report: Report, key: str) -> Row:
    row = next((row for row in composer.rows(report) if row.key == key), None)
    if row is None:
        raise Refused("That finding is no longer in the list.")
    return row


def _cut(report: Report, row: Row) -> str:
    """The Findings less the row's mention."""
    if not row.passage:
        return report.findings
    if (left := without(row.text, row.mention)) is None:
        raise Declined(row, "")
    return replaced(report.findings, row.passage, left)


def _value(row: Row, command: Command) -> Any:
    field, text, concept = command.field, command.value.strip(), row.mention.concept
    if not text:
        return {"zones": (), "status": Presence.PRESENT}.get(field)
    size = _LENGTHS.fullmatch(text) if field == "detail" and concept is not Concept.FRACTURE else None
    if size and 0.1 <= (now := _millimetres(size[1], size[2])) < 999:
        return _Length(now, _millimetres(size[3], size[4] or size[2]) if size[3] else None)
    details = Device if row.mention.is_device else Bone if concept is Concept.FRACTURE else ()
    kinds: Iterable[StrEnum] = _KINDS.get(field, details)
    value = next((each for each in kinds if each.lower() == _SAME.get(text.lower(), text.lower())), None)
    applies = not concept or field in {*concept.fields, *row.mention.spans, "change", "age", "status"}
    if (
        value is None
        or not applies
        or (value in (Change.ADVANCED, Change.RETRACTED) and not row.mention.is_device)
    ):
        raise Refused(f"{concept or 'That finding'} cannot take that {_LOG_NAMES.get(field, field)}.")
    return (value,) if field == "zones" else value


def _millimetres(number: str, unit: str | None) -> float:
    return round(float(number) * (10 if (unit or "").lower() == "cm" else 1), 1)


def _step(kind: str, row: Row, after: str) -> Step:
    return Step(kind, row.mention.concept or "", row.text, after)


_VERBS: dict[Verb, Callable[[Composer, Report, Command], Done]] = {
    Verb.ADD: _add,
    Verb.TAKE: _take,
    Verb.DROP: _drop,
    Verb.SET: _set,
    Verb.ALL_UNCHANGED: _all_unchanged,
    Verb.REST_NORMAL: _rest_normal,
    Verb.ALL_NORMAL: _all_normal,
    Verb.RATIO: _ratio,
    Verb.TIDY: lambda composer, report, command: (report, []),
}
