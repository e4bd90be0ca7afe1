"""A site's own studies, listed one to a line in `dataset.jsonl`."""

import datetime
import io
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from suremed.datasets.example import Example, ImageRef, Split
from suremed.datasets.simulation import side_stated
from suremed.datasets.splits import parse_split, stable_split
from suremed.datasets.visits import Visit, views_of, with_histories
from suremed.domain.errors import InputError, describe
from suremed.domain.observation import Concept, Observation
from suremed.domain.vocabulary import FINDINGS, Finding
from suremed.files.decoding import decode
from suremed.language.sections import Section, SectionKind, reporting_sections, split_sections
from suremed.reports.dates import parse_date
from suremed.reports.labeller import label_report

MANIFEST = "dataset.jsonl"


class _Strict(BaseModel):
    # A mistyped key, such as "spilt", must not pass for a key that was left out.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)


class _Image(_Strict):
    path: str = Field(min_length=1)
    view: str | None = None


class _Line(_Strict):
    id: str = Field(min_length=1)
    patient: str = Field(min_length=1)
    images: list[_Image] = Field(min_length=1)
    report: str | None = None
    indication: str | None = None
    date: datetime.datetime | None = None
    split: Split | None = None
    labels: dict[Finding, bool] | None = None

    @field_validator("split", mode="before")
    @classmethod
    def _any_spelling(cls, value: Any) -> Split | None:
        return parse_split(str(value)) if value else None

    @field_validator("date", mode="before")
    @classmethod
    def _any_date(cls, value: Any) -> datetime.datetime | None:
        """An ISO time as the clock showed it, or a day in any spelling that cannot be read two ways."""
        if not (text := str(value or "").strip()):
            return None
        try:
            return datetime.datetime.fromisoformat(text).replace(tzinfo=None)
        except ValueError:
            return datetime.datetime.combine(parse_date(text, "date"), datetime.time())


def recognises(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def read(folder: Path) -> list[Example]:
    path = folder / MANIFEST
    visits: dict[str, Visit] = {}
    for number, content in enumerate(io.StringIO(decode(path.read_bytes(), path), newline=None), start=1):
        if content.strip():
            line = _parse(content, path, number)
            if line.id in visits:
                raise InputError(path, f"line {number}: the id {line.id!r} is used twice")
            visits[line.id] = _visit(line, folder)
    return with_histories(visits.values())


def _parse(content: str, path: Path, number: int) -> _Line:
    try:
        return _Line.model_validate(json.loads(content))
    except ValidationError as error:
        raise InputError(path, f"line {number}: {describe(error)}") from error
    except InputError as error:
        raise InputError(path, f"line {number}: {error.cause}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"line {number}: not one whole JSON object") from error


def _visit(line: _Line, folder: Path) -> Visit:
    report = line.report or ""
    sections, labelled = split_sections(report), label_report(report)
    derived = {finding: finding in labelled.present for finding in FINDINGS} if labelled.sentences else {}
    labels = derived if line.labels is None else line.labels
    texts = [sentence.text for sentence in labelled.sentences]
    example = Example(
        id=line.id,
        source="site",
        patient=line.patient,
        split=line.split or stable_split(line.patient),
        images=tuple(
            ImageRef(folder / i.path.replace("\\", "/"), i.view or None, views_of(i.view))
            for i in line.images
        ),
        findings=_text(report, reporting_sections(report), SectionKind.FINDINGS, SectionKind.UNTITLED),
        impression=_text(report, sections, SectionKind.IMPRESSION),
        indication=line.indication or _text(report, sections, SectionKind.INDICATION),
        labels=labels,
        observations=tuple(
            Observation.of(Concept(f), side=side_stated(texts, f)) for f in labels if labels[f]
        ),
    )
    return Visit(example, report, line.date)


def _text(report: str, sections: list[Section], *kinds: SectionKind) -> str:
    return " ".join(word for s in sections if s.kind in kinds for word in report[s.start : s.end].split())
