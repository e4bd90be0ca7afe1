"""Drafting for other programs. Nothing that it is sent is stored."""

from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, File, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field
from starlette.exceptions import HTTPException

from suremed.case import Case, Choices, Prior, Radiograph
from suremed.errors import InputError
from suremed.imaging.collect import load_study
from suremed.imaging.read import read_radiograph
from suremed.reports.dates import parse_date
from suremed.reports.readers import parse_prior, read_prior
from suremed.vocabulary import FilterMode
from ui.web.server.callers import caller
from ui.web.server.uploads import as_sent, save, uploaded
from ui.workflow.workspace import Workspace

DRAFT_ROUTE = "/api/v1/draft"


class DraftForm(BaseModel):
    """An unknown field is refused: a misspelt `prior` must not yield a draft that ignores the prior."""

    model_config = ConfigDict(extra="forbid")

    image: list[UploadFile] = Field(description="DICOM, PNG, JPEG or a zip of them: one study.")
    view: list[str] = Field([], description="One view label per image, in order; blank for none.")
    prior: list[UploadFile] = Field([], description="Earlier reports as files.")
    prior_text: list[str] = Field([], description="Earlier reports as text.")
    prior_date: list[str] = Field([], description="One date per prior_text, in order; blank for none.")
    indication: str = ""
    filter: FilterMode = FilterMode.DYNAMIC


def api_routes(workspace: Workspace, cache: Path) -> APIRouter:
    router = APIRouter()

    @router.post(DRAFT_ROUTE)
    def draft(request: Request, form: Annotated[DraftForm, File()]) -> dict[str, Any]:
        """Repair the views, filter the priors and draft the Findings of one study."""
        case, warnings = _read_case(form, cache)
        result = workspace.drafting.draft_case(caller(request), case, Choices(mode=form.filter))
        return result.model_copy(update={"warnings": warnings + result.warnings}).summary()

    @router.get("/api/v1/status")
    def status() -> dict[str, bool]:
        """200 once the models are loaded; until then, 503 with the reason."""
        state = workspace.model_state()
        if not state.ready:
            raise HTTPException(503, state.error or "The models are loading.")
        return {"ready": True}

    return router


def _read_case(form: DraftForm, cache: Path) -> tuple[Case, list[str]]:
    """The case, and warnings on files that were skipped. No message shows a path on the server."""
    _require_one_each("view", form.view, "image", form.image)
    _require_one_each("prior_date", form.prior_date, "prior_text", form.prior_text)
    with uploaded([save(file, cache) for file in form.image + form.prior]) as paths:
        try:
            images, warnings = _read_images(paths[: len(form.image)], form.view)
            priors = [read_prior(path) for path in paths[len(form.image) :]]
        except InputError as error:
            raise InputError(as_sent(error.source), as_sent(error.cause)) from None
    case = Case(
        [replace(image, name=as_sent(image.name)) for image in images],
        [replace(prior, name=as_sent(prior.name)) for prior in priors] + _typed_priors(form),
        form.indication,
    )
    return case, [as_sent(warning) for warning in warnings]


def _require_one_each(name: str, values: list[str], of: str, items: list[Any]) -> None:
    if values and len(values) != len(items):
        raise InputError(name, f"give one for each {of}, or none: got {len(values)} for {len(items)}")


def _read_images(paths: list[Path], views: list[str]) -> tuple[list[Radiograph], list[str]]:
    if not views:
        return load_study(paths)
    return [read_radiograph(path, view or None) for path, view in zip(paths, views, strict=True)], []


def _typed_priors(form: DraftForm) -> list[Prior]:
    priors = []
    for text, date in zip_longest(form.prior_text, form.prior_date, fillvalue=""):
        if text.strip():
            prior = parse_prior(text.encode(), "prior_text")
            priors.append(replace(prior, date=parse_date(date, "prior_date")) if date.strip() else prior)
    return priors
