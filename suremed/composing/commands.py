"""What a chip, a key or a few letters do to a report."""

from collections.abc import Callable
from enum import StrEnum
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from suremed.composing.carrying import COURSE_CHOICES, are_one
from suremed.composing.passages import Passage, bracketed, inserted, passages, ratio_sentence, replaced
from suremed.composing.revising import revised
from suremed.composing.sheet import Page, Row, Sheet, State
from suremed.composing.shorthand import expand
from suremed.errors import SuremedError
from suremed.language.wording import write
from suremed.observation import Change, Observation, Presence

_LOG_NAMES = {"zones": "zone", "status": "certainty"}


class Refused(SuremedError):
    """The command was not carried out, and the report is as it was."""


class Verb(StrEnum):
    ADD = "add"
    TAKE = "take"
    DROP = "drop"
    SET = "set"
    REST_NORMAL = "rest normal"
    ALL_NORMAL = "all normal"
    RATIO = "ratio"
    TIDY = "tidy"
    """Withdraw the template's denials that typed text contradicts."""


class Command(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    verb: Verb
    row: str = ""
    field: Literal["side", "zones", "severity", "change", "detail", "status"] = "side"
    value: str = Field(default="", max_length=1000)
    """A field's value, the letters to add, or the ratio. Empty clears a field."""
    choice: int = Field(default=0, ge=0)
    """Which of the letters' `completions` to add."""


class Step(NamedTuple):
    """One entry of the edit log."""

    kind: str
    target: str
    before: str
    after: str


Done = tuple[Page, list[Step]]


def completions(letters: str) -> list[str]:
    """The sentences that the letters may stand for, and last the letters as a sentence of their own."""
    own = " ".join(letters.split())
    sentences = [write(observation) for observation in expand(letters)]
    return list(dict.fromkeys([*sentences, f"{own[0].upper()}{own[1:].rstrip('.')}."])) if own else []


def carry_out(sheet: Sheet, page: Page, command: Command) -> Done:
    """The template's denials follow each command: they go where it contradicts them, and come back."""
    after, steps = _VERBS[command.verb](sheet, page, command)
    findings = sheet.template.refitted(after.findings, sheet.obstacles(page), sheet.obstacles(after))
    return after._replace(findings=findings), steps


def _add(sheet: Sheet, page: Page, command: Command) -> Done:
    """It takes the place of a vaguer sentence of the page's on the same finding."""
    offered = completions(command.value)
    if command.choice >= len(offered):
        raise Refused("Type a few letters of the finding, such as “sm r eff”.")
    sentence = sheet.worded(offered[command.choice])
    told = Passage(sentence).told
    same = [
        row.passage
        for row in sheet.rows(page)
        if told
        and row.passage
        and row.observation
        and sheet.wrote(row.passage)
        and are_one(row.observation, told[0])
    ]
    step = Step("added", told[0].concept if told else "", same[0].text if same else "", sentence)
    return _written(page, same[0] if same else None, sentence), [step]


def _take(sheet: Sheet, page: Page, command: Command) -> Done:
    """On a finding that is already in the report, it confirms the fields in brackets."""
    row = _row(sheet, page, command)
    if row.passage:
        if not row.passage.unconfirmed:
            return page, []
        return _written(page, row.passage, row.passage.bare), [_step("confirmed", row, row.passage.bare)]
    if row.prior or not row.observation:
        raise Refused("Say how it has changed: U unchanged, B better, W worse or G resolved.")
    sentence = sheet.worded(write(row.observation))
    return _written(page, None, sentence, row), [_step("suggestion taken", row, sentence)]


def _drop(sheet: Sheet, page: Page, command: Command) -> Done:
    row = _row(sheet, page, command)
    if row.passage and len(row.passage.observations) > 1:
        raise Refused("That sentence says more than this one finding. Change it in the text.")
    if row.state is State.DROPPED:
        return page, []
    findings = replaced(page.findings, row.passage, "") if row.passage else page.findings
    kind = "removed" if row.passage else "prior dismissed" if row.prior else "suggestion dropped"
    return Page(findings, page.dropped | {row.key}), [_step(kind, row, "")]


def _set(sheet: Sheet, page: Page, command: Command) -> Done:
    """On a suggestion, it also takes it."""
    row, field = _row(sheet, page, command), command.field
    resolves = row.passage and command.value == Change.RESOLVED and sheet.wrote(row.passage)
    as_carried = row.prior and (not row.passage or resolves or row.prior.change_in(row.passage))
    if row.prior and as_carried and field == "change" and command.value in COURSE_CHOICES:
        sentence = row.prior.carried(Change(command.value))
        if row.passage and row.change is not Change.RESOLVED and not row.passage.unconfirmed:
            sentence = Passage(sentence).bare
        return _written(page, row.passage, sentence, row), [_step("carried", row, sentence)]
    if row.observation is None or (row.prior and not row.passage):
        raise Refused("Say how it has changed first, or change it in the text.")
    new = _changed(row.observation, command)
    passage = row.passage or Passage(write(row.observation))
    if not row.passage or sheet.wrote(passage):
        gone = new.change is Change.RESOLVED
        sentence = write(new) if gone else bracketed(sheet.worded(write(new)), passage.unconfirmed - {field})
    elif own := revised(passage, row.observation, new, field):
        sentence = own
    elif row.prior and row.prior.change_in(passage):
        sentence = bracketed(write(new), passage.unconfirmed - {field})
    else:
        raise Refused("That sentence is in your own words, and this would reword it. Change it in the text.")
    steps = [] if row.passage else [_step("suggestion taken", row, passage.text)]
    kind = "carried" if row.prior and field == "change" else _LOG_NAMES.get(field, field)
    steps.append(Step(kind, new.concept, passage.text, sentence))
    return _written(page, row.passage, sentence, row), steps


def _rest_normal(sheet: Sheet, page: Page, _: Command) -> Done:
    """Drop what the model suggests or leaves open, and complete the template. The priors still ask."""
    waiting = [row for row in sheet.rows(page) if row.undecided and not row.prior]
    page = Page(page.findings, page.dropped | {row.key for row in waiting})
    findings = sheet.template.completed(page.findings, sheet.obstacles(page))
    return page._replace(findings=findings), [_step("suggestion dropped", row, "") for row in waiting]


def _all_normal(sheet: Sheet, page: Page, command: Command) -> Done:
    """As well, remove the findings that the draft stated. The reader's own stay."""
    drafted = {passage.text for passage in passages(sheet.opening.findings)}
    findings, steps = page.findings, []
    stated = {row.passage: row for row in sheet.rows(page) if row.passage and row.passage.text in drafted}
    for passage in sorted(stated, key=lambda passage: -passage.start):
        findings = replaced(findings, passage, "")
        steps.append(_step("removed", stated[passage], ""))
    dropped = page.dropped | {row.key for row in stated.values() if not row.prior}
    page, more = _rest_normal(sheet, Page(findings, dropped), command)
    return page, steps + more


def _ratio(_: Sheet, page: Page, command: Command) -> Done:
    try:
        sentence = ratio_sentence(float(command.value))
    except ValueError:
        sentence = ""
    if not Passage(sentence).is_ratio:
        raise Refused("There is no cardiothoracic ratio to put in. Drag the ends of its lines on the film.")
    old = next((passage for passage in passages(page.findings) if passage.is_ratio), None)
    return _written(page, old, sentence), [Step("ratio", "", old.text if old else "", sentence)]


def _row(sheet: Sheet, page: Page, command: Command) -> Row:
    row = next((row for row in sheet.rows(page) if row.key == command.row), None)
    if row is None:
        raise Refused("That finding is no longer in the list.")
    return row


def _changed(old: Observation, command: Command) -> Observation:
    field, value = command.field, command.value or None
    fields: dict[str, object] = {field: [value] if field == "zones" and value else value}
    if not value and field in ("zones", "status"):
        fields[field] = () if field == "zones" else Presence.PRESENT
    if field == "change" and Change.RESOLVED in (value, old.change):
        fields["status"] = Presence.ABSENT if value == Change.RESOLVED else Presence.PRESENT
        fields |= {"severity": None} if value == Change.RESOLVED else {}
    try:
        return old.but(**fields)
    except ValidationError:
        raise Refused(f"{old.concept} cannot take that {_LOG_NAMES.get(field, field)}.") from None


def _written(page: Page, old: Passage | None, sentence: str, row: Row | None = None) -> Page:
    findings = replaced(page.findings, old, sentence) if old else inserted(page.findings, sentence)
    return Page(findings, page.dropped - {row.key} if row else page.dropped)


def _step(kind: str, row: Row, after: str) -> Step:
    offered = row.prior.sentence.text if row.prior else write(row.observation) if row.observation else ""
    before = row.passage.text if row.passage else offered
    return Step(kind, row.observation.concept if row.observation else "", before, after)


_VERBS: dict[Verb, Callable[[Sheet, Page, Command], Done]] = {
    Verb.ADD: _add,
    Verb.TAKE: _take,
    Verb.DROP: _drop,
    Verb.SET: _set,
    Verb.REST_NORMAL: _rest_normal,
    Verb.ALL_NORMAL: _all_normal,
    Verb.RATIO: _ratio,
    Verb.TIDY: lambda sheet, page, command: (page, []),
}
