"""Signed reviews as CSV or JSON Lines."""

import csv
import json
from collections.abc import Iterable, Iterator
from typing import IO, Any, Literal

from storage import tables
from ui.workflow.feedback.outcome import unaided_draft

Format = Literal["csv", "jsonl"]
Row = dict[str, Any]

NOTICE = (
    "Unless you ask for identifiers, the export leaves out names, record numbers and exact dates. "
    "Free text may still hold some: read it before you share it."
)

_EDIT = ("kind", "findings", "before", "after", "reason", "concepts")
_OUTCOME = ("bundle", "read_first", "active_seconds", "unchanged", "edit_distance")
_VIEW = ("tagged", "predicted", "repaired", "confidence")
_SENTENCE = ("prior", "text", "findings", "vanished", "similarity", "threshold", "kept", "reason")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def review_rows(signed: Iterable[tuple[tables.Study, tables.Outcome]], identifiers: bool) -> Iterator[Row]:
    for study, outcome, keys in _keyed(signed, identifiers):
        review, result = study.review, study.draft.result if study.draft else {}
        sentences = result.get("prior_sentences", [])
        draft = unaided_draft(study)
        assert review
        yield keys | _pick(outcome, _OUTCOME) | {
            "draft": (draft and draft.text) or "",
            "findings": review.findings,
            "impression": review.impression,
            "addenda": [addendum.text for addendum in study.addenda],
            "drafted_labels": sorted(row.finding for row in outcome.findings if row.drafted),
            "signed_labels": sorted(row.finding for row in outcome.findings if row.signed),
            "edits": [_pick(edit, _EDIT) for edit in study.edits],
            "overrides": [_pick(row, ("kind", "target", "before", "after")) for row in study.overrides],
            "views": [{name: view[name] for name in _VIEW} for view in result.get("views", [])],
            "prior_sentences": [{name: s[name] for name in _SENTENCE} for s in sentences],
        }  # fmt: skip


def edit_rows(signed: Iterable[tuple[tables.Study, tables.Outcome]], identifiers: bool) -> Iterator[Row]:
    for study, outcome, keys in _keyed(signed, identifiers):
        for edit in study.edits:
            yield keys | {"bundle": outcome.bundle} | _pick(edit, _EDIT)


def write_rows(rows: Iterable[Row], file: IO[str], format: Format) -> int:
    """Write to a file opened with `newline=""`, and return the number of rows."""
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    count = 0
    for count, row in enumerate(rows, 1):
        if format == "jsonl":
            file.write(json.dumps(row) + "\n")
            continue
        if count == 1:
            writer.writerow(row)
        writer.writerow(map(_cell, row.values()))
    return count


def _keyed(
    signed: Iterable[tuple[tables.Study, tables.Outcome]], identifiers: bool
) -> Iterator[tuple[tables.Study, tables.Outcome, Row]]:
    """Add the columns that say whose review it is. `study` and `patient` are row numbers here."""
    aliases: dict[str, str] = {}
    for study, outcome in signed:
        keys: Row = {
            "study": study.id,
            "patient": study.patient_id,
            "reader": aliases.setdefault(outcome.reader, f"reader {len(aliases) + 1}"),
            "signed_month": f"{outcome.signed_at:%Y-%m}",
        }
        if identifiers:
            keys |= {
                "reader": outcome.reader,
                "signed_at": outcome.signed_at.isoformat(),
                "patient_id": study.patient.mrn,
                "patient_name": study.patient.name,
                "accession": study.accession,
                "study_uid": study.uid,
                "study_time": study.time and study.time.isoformat(),
            }
        yield study, outcome, keys


def _pick(row: object, names: Iterable[str]) -> Row:
    return {name: getattr(row, name) for name in names}


def _cell(value: object) -> object:
    """Lists become JSON. Text that a spreadsheet would run gets a leading apostrophe."""
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and (value.lstrip().startswith(_FORMULA_STARTS) or value[:1] in ("\t", "\r")):
        return f"'{value}"
    return value
