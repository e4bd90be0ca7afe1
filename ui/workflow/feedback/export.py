"""Signed reviews as CSV, JSON or JSON Lines. Only the columns that are listed here leave."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import IO, Any, Literal

from storage import tables
from storage.tables import values_of
from suremed.domain.observation import Concept
from suremed.imaging.tags import normalise_view
from suremed.privacy.redaction import Redactor
from ui.workflow.feedback.outcome import unaided_draft
from ui.workflow.people import identity_of
from ui.workflow.reader_study.reads import findings_in

Format = Literal["csv", "json", "jsonl"]
Row = dict[str, Any]

NOTICE = (
    "Unless you ask for identifiers, the export has no names, record numbers or exact dates, and its text "
    "keeps only known clinical words and measurements."
)

_AGREEMENT = ("kept", "kept_overridden", "pruned", "pruned_overridden", "views_overridden")
_EDIT = ("kind", "findings", "before", "after", "reason", "concepts", "significant")
_DRAFTING = ("bundle", "drafter", "read_first")
_OUTCOME = (*_DRAFTING, "active_seconds", "unchanged", "edit_distance", *_AGREEMENT)
_VIEW = ("predicted", "repaired", "confidence")
_SENTENCE = ("prior", "findings", "vanished", "similarity", "threshold", "kept", "reason")
_OVERRIDE = ("target", "before", "after")
_WRITTEN_BY_THE_APP = {"view": _OVERRIDE, "filter": _OVERRIDE, "sentence": ("before", "after")}
"""By kind of override, the fields that hold no text of a reader's or a prior's."""
_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_KEYS = ("study", "patient", "reader", "signed_month")
_IDENTIFIERS = ("signed_at", "patient_id", "patient_name", "accession", "study_uid", "study_time")
_REVIEW = (
    *_OUTCOME,
    *("draft", "findings", "impression", "addenda"),
    *("drafted_labels", "signed_labels", "concepts", "edits", "overrides"),
    *("indication", "views", "prior_sentences", "first_read_findings", "first_read_impression"),
)

Signed = Iterable[tuple[tables.Study, tables.Outcome]]
Per = Literal["review", "edit"]


def columns_of(per: Per, identifiers: bool) -> list[str]:
    return [*_KEYS, *_IDENTIFIERS * identifiers, *(_REVIEW if per == "review" else (*_DRAFTING, *_EDIT))]


def rows_of(signed: Signed, per: Per, signers: Sequence[str], redact: Redactor | None) -> Iterator[Row]:
    """With no `redact`, the rows hold identifiers. `study` and `patient` are row numbers in this database.

    A reader's pseudonym is their place among the `signers`.
    """
    aliases = {name: f"reader {n}" for n, name in enumerate(signers, 1)}
    for study, outcome in signed:
        keys: Row = {
            "study": study.id,
            "patient": study.patient_id,
            "reader": aliases.setdefault(outcome.reader, f"reader {len(aliases) + 1}"),
            "signed_month": f"{outcome.signed_at.astimezone():%Y-%m}",
        }
        text: Callable[[str], str] = str
        if redact:
            text = partial(redact, numbers=(study.patient.mrn, study.accession))
        else:
            keys |= _identifiers(study, outcome)
        edits = [_edit(edit, text) for edit in study.edits]
        if per == "edit":
            yield from (keys | values_of(outcome, _DRAFTING) | edit for edit in edits)
        else:
            yield keys | _review(study, outcome, edits, text, identifiers=not redact)


def write_rows(rows: Iterable[Row], columns: Sequence[str], file: IO[str], format: Format) -> int:
    """Write to a file opened with `newline=""`, and return the number of rows."""
    writer, count = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC), 0
    if format == "csv":
        writer.writerow(columns)
    for count, row in enumerate(rows, 1):
        if format == "csv":
            writer.writerow(_cell(row[name]) for name in columns)
        elif format == "jsonl":
            file.write(json.dumps(row) + "\n")
        else:
            file.write(("[\n" if count == 1 else ",\n") + json.dumps(row))
    if format == "json":
        file.write("\n]\n" if count else "[]\n")
    return count


def _identifiers(study: tables.Study, outcome: tables.Outcome) -> Row:
    return {
        "reader": outcome.reader,
        "signed_at": outcome.signed_at.isoformat(),
        "patient_id": study.patient.mrn,
        "patient_name": identity_of(study).patient_name,
        "accession": study.accession,
        "study_uid": study.uid,
        "study_time": study.time and study.time.isoformat(),
    }


def _review(
    study: tables.Study,
    outcome: tables.Outcome,
    edits: list[Row],
    text: Callable[[str], str],
    identifiers: bool,
) -> Row:
    review, result, draft = study.review, study.draft.result if study.draft else {}, unaided_draft(study)
    assert review
    own = [revision for revision in study.first_reads if revision.reader == outcome.reader]
    first = own[0] if own else review if outcome.read_first else None
    return values_of(outcome, _OUTCOME) | {
        "draft": text((draft and draft.text) or ""),
        **_texts(review, text, "findings", "impression"),
        "addenda": [text(addendum.text) for addendum in study.addenda],
        "drafted_labels": _labels(row.finding for row in outcome.findings if row.drafted),
        "concepts": [values_of(row, ("finding", "drafted", "signed", "verdict")) for row in outcome.findings],
        "signed_labels": sorted(findings_in(review.findings, review.impression)),
        "edits": edits,
        "overrides": [_override(row, text) for row in study.overrides],
        "indication": text(study.indication if review.indication is None else review.indication),
        "views": [
            {"tagged": view["tagged"] if identifiers else normalise_view(view["tagged"])}
            | {name: view[name] for name in _VIEW}
            for view in result.get("views", [])
        ],
        "prior_sentences": [
            {name: s[name] for name in _SENTENCE} | {"text": text(s["text"])}
            for s in result.get("prior_sentences", [])
        ],
        "first_read_findings": first and text(first.findings),
        "first_read_impression": first and text(first.impression),
    }


def _edit(row: tables.Edit, text: Callable[[str], str]) -> Row:
    listed = values_of(row, ("kind", "concepts", "significant")) | {"findings": _labels(row.concepts or ())}
    return listed | _texts(row, text, "before", "after", "reason")


def _labels(concepts: Iterable[str]) -> list[str]:
    """Those of the 13 CheXpert labels that the concepts fall under."""
    return sorted({finding for concept in concepts if (finding := Concept(concept).finding)})


def _override(row: tables.Override, text: Callable[[str], str]) -> Row:
    own = _WRITTEN_BY_THE_APP.get(row.kind, ())
    return values_of(row, ("kind", *own)) | _texts(row, text, *(n for n in _OVERRIDE if n not in own))


def _texts(row: object, text: Callable[[str], str], *names: str) -> Row:
    return {name: text(getattr(row, name)) for name in names}


def _cell(value: object) -> object:
    """Lists become JSON. Text that a spreadsheet would run gets a leading apostrophe."""
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and (value.lstrip().startswith(_FORMULA_STARTS) or value[:1] in ("\t", "\r")):
        return f"'{value}"
    return value
