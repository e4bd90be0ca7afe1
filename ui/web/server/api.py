"""Drafting for other programs. Nothing that it is sent is stored."""

import tempfile
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, File, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException

from suremed.domain.case import Case, Choices, Prior, Radiograph
from suremed.domain.errors import InputError
from suremed.domain.vocabulary import FilterMode
from suremed.imaging.collect import load_study
from suremed.imaging.sources import Source, Walk
from suremed.reports.readers import parse_prior
from ui.web.server.callers import caller
from ui.web.server.uploads import save
from ui.workflow.text import typed_date
from ui.workflow.workspace import Workspace

DRAFT_ROUTE = "/api/v1/draft"
_STATUS_ROUTE = "/api/v1/status"


class DraftForm(BaseModel):
    """An unknown field is refused: a misspelt `prior` must not yield a draft that ignores the prior."""

    model_config = ConfigDict(extra="forbid")

    image: list[UploadFile] = Field(description="DICOM, PNG, JPEG or a zip of them: one study.")
    view: list[str] = Field([], description="One view label per image, in order; blank for none.")
    prior: list[UploadFile] = Field([], description="Earlier reports as files.")
    prior_text: list[str] = Field([], description="Earlier reports as text.")
    prior_date: list[str] = Field([], description="One date per prior_text, in order; blank for none.")
    indication: str = Field("", max_length=10_000)
    filter: FilterMode = FilterMode.DYNAMIC
    drafter: str | None = Field(None, description="One that the site has set up; by default, its first.")


def api_routes(workspace: Workspace, cache: Path) -> APIRouter:
    router = APIRouter()

    @router.post(DRAFT_ROUTE)
    def draft(request: Request, form: Annotated[DraftForm, File()]) -> dict[str, Any]:
        """Repair the views, filter the priors and draft the Findings and Impression of one study."""
        case, warnings = _read_case(form, cache)
        result = workspace.drafting.draft_case(
            caller(request), case, Choices(mode=form.filter, drafter=form.drafter)
        )
        return result.model_copy(update={"warnings": warnings + result.warnings}).summary()

    @router.get(_STATUS_ROUTE)
    def status() -> dict[str, bool]:
        """200 once the models are loaded; until then, 503 with the reason."""
        state = workspace.model.state
        if not state.ready:
            raise HTTPException(503, state.error or "The models are loading.")
        return {"ready": True}

    @router.api_route("/api/{_:path}", methods=["GET", "POST", "PUT", "DELETE"], include_in_schema=False)
    def unknown() -> None:
        raise HTTPException(404, f"The API has POST {DRAFT_ROUTE} and GET {_STATUS_ROUTE}.")

    return router


def _read_case(form: DraftForm, cache: Path) -> tuple[Case, list[str]]:
    """The case, and warnings on files that were skipped."""
    _require_one_each("view", form.view, "image", form.image)
    _require_one_each("prior_date", form.prior_date, "prior_text", form.prior_text)
    with tempfile.TemporaryDirectory(dir=cache) as folder:
        images, warnings = _read_images(save(form.image, Path(folder, "images")), form.view)
        files = [Source.of_file(path, path.name) for path in save(form.prior, Path(folder, "priors"))]
        priors = [parse_prior(file.read(), file.name) for file in files]
    return Case(images, priors + _typed_priors(form), form.indication), warnings


def _require_one_each(name: str, values: list[str], of: str, items: list[Any]) -> None:
    if values and len(values) != len(items):
        raise InputError(name, f"give one for each {of}, or none: got {len(values)} for {len(items)}")


def _read_images(paths: list[Path], views: list[str]) -> tuple[list[Radiograph], list[str]]:
    images, warnings = load_study(paths)
    names = map(Walk(paths).name, paths)
    tags = {name: view.strip() for name, view in zip(names, views, strict=False) if view.strip()}
    if unused := tags.keys() - {image.name for image in images}:
        raise InputError(min(unused), "has a view, but is not one of the study's images")
    return [replace(image, tagged=tags.get(image.name, image.tagged)) for image in images], warnings


def _typed_priors(form: DraftForm) -> list[Prior]:
    return [
        parse_prior(text, "prior_text", typed_date(date, "prior_date"))
        for text, date in zip_longest(form.prior_text, form.prior_date, fillvalue="")
        if text.strip()
    ]
