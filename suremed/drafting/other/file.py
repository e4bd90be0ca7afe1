"""`file:DRAFTS.jsonl`: drafts that were made beforehand, one study a line."""

import io
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from suremed.domain.errors import InputError, describe
from suremed.drafting.drafter import Brief, Draft, DrafterError
from suremed.files.decoding import decode


class _Line(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = Field(pattern=r"\S")
    findings: str | None = Field(max_length=20_000)
    impression: str | None = Field(default=None, max_length=20_000)


class FileDrafter:
    """The file is read again whenever it has changed, so drafts can be added while the app runs."""

    def __init__(self, path: str) -> None:
        self.name, self._path = f"file:{path}", Path(path).expanduser()
        self._read: tuple[object, dict[str, Draft]] = None, {}
        self._drafts()

    def draft(self, brief: Brief) -> Draft:
        drafts = self._drafts()
        draft = next((drafts[name] for name in brief.ids if name in drafts), None)
        if draft is None:
            raise DrafterError("the file has no line with this study's id, accession number or UID")
        if not (draft.findings + draft.impression).strip():
            raise DrafterError("this study's draft in the file is empty")
        return draft

    def _drafts(self) -> dict[str, Draft]:
        try:
            status = self._path.stat()
            if self._read[0] != (version := (status.st_mtime_ns, status.st_size)):
                self._read = version, self._parsed(decode(self._path.read_bytes(), str(self._path)))
        except OSError as error:
            raise InputError(self._path, f"cannot be read: {error.strerror}") from None
        return self._read[1]

    def _parsed(self, text: str) -> dict[str, Draft]:
        if text.lstrip().startswith("["):
            raise InputError(self._path, "this is a JSON array; write one object on each line")
        drafts: dict[str, Draft] = {}
        for number, content in enumerate(io.StringIO(text, newline=None), 1):
            if not content.strip():
                continue
            try:
                line = _Line.model_validate_json(content)
            except ValidationError as error:
                raise InputError(f"{self._path}, line {number}", describe(error)) from None
            draft = Draft(line.findings or "", line.impression or "")
            if drafts.setdefault(line.id.strip(), draft) != draft:
                raise InputError(
                    f"{self._path}, line {number}", "an earlier line has another draft for this id"
                )
        return drafts
