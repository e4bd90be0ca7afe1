"""A manifest of cases for `suremed draft --manifest`: one JSON object a line."""

import difflib
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from suremed.domain.case import Case, Radiograph
from suremed.domain.errors import InputError, SuremedError, describe
from suremed.files.decoding import decode
from suremed.imaging import limits
from suremed.imaging.read import parse_radiograph
from suremed.imaging.sources import Source
from suremed.reports.dates import optional_date
from suremed.reports.readers import parse_prior

CaseId = str | int | None
"""None for a line whose id cannot be read."""

_MAX_PRIORS = 100


class _Entry(BaseModel):
    """Keys that are not ours are ignored, so that a manifest can carry notes; a misspelt one is not."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            raise ValueError("expected a JSON object")
        tidy = {key.strip().lower(): value for key, value in entry.items()}
        absent = cls.model_fields.keys() - tidy.keys()
        for key in tidy.keys() - cls.model_fields.keys():
            if meant := difflib.get_close_matches(key, absent, n=1, cutoff=0.8):
                raise ValueError(f"unknown key {key!r}; did you mean {meant[0]!r}?")
        return {key: value for key, value in tidy.items() if value is not None}


class _Image(_Entry):
    path: str = Field(min_length=1)
    view: str = ""


class _Prior(_Entry):
    text: str
    date: str = ""


class _Line(_Entry):
    images: list[_Image] = Field(min_length=1, max_length=limits.MAX_STUDY_IMAGES)
    priors: list[_Prior] = Field(default=[], max_length=_MAX_PRIORS)
    indication: str = Field(default="", max_length=10_000)


def read_manifest(path: Path) -> Iterator[tuple[CaseId, Case | SuremedError]]:
    """One item for each line that is not blank: its case, or why it cannot be read.

    Images are decoded a line at a time. A manifest that cannot be read at all raises `InputError`.
    """
    text = decode(Source.of_file(path, str(path)).read(), path)
    if not text.strip():
        raise InputError(path, "the manifest holds no case")
    if re.match(r"\s*\[\s*\{", text):
        raise InputError(path, "this is a JSON array; a manifest has one object on each line")
    # Not `splitlines`: a JSON string may hold U+2028, which does not end a line.
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if content := line.strip().strip("\ufeff\x1a"):
            yield _read_line(content, f"{path.name}, line {number}", path.parent)


def _read_line(line: str, place: str, folder: Path) -> tuple[CaseId, Case | SuremedError]:
    case_id = None
    try:
        entry = _parse_json(line, place)
        case_id = _id_of(entry, place)
        return case_id, _case(_Line.model_validate(entry), place, folder)
    except ValidationError as error:
        return case_id, InputError(place, describe(error))
    except SuremedError as error:
        return case_id, error


def _parse_json(line: str, place: str) -> dict[str, Any]:
    try:
        entry = json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        raise InputError(place, f"not valid JSON at column {error.colno} ({error.msg})") from None
    except (ValueError, RecursionError):
        raise InputError(place, "a number is too long, or the nesting too deep") from None
    if not isinstance(entry, dict):
        raise InputError(place, "expected one JSON object on each line")
    return entry


def _id_of(entry: dict[str, Any], place: str) -> CaseId:
    case_id = next((value for key, value in entry.items() if key.strip().lower() == "id"), None)
    if type(case_id) not in (str, int):
        raise InputError(place, "each case needs an id, as text or a whole number")
    return case_id


def _case(line: _Line, place: str, folder: Path) -> Case:
    named = [(prior, f"{place}, prior {number}") for number, prior in enumerate(line.priors, 1) if prior.text]
    priors = [parse_prior(prior.text, name, optional_date(prior.date, name)) for prior, name in named]
    images: list[Radiograph] = []
    for image in line.images:
        source = Source.of_file(folder / image.path.replace("\\", "/"), image.path)  # it may be from Windows
        images.append(parse_radiograph(source.read(), source.name, image.view or None))
        limits.check_study(len(images), sum(read.pixels.size for read in images), image.path)
    return Case(images, priors, line.indication)
