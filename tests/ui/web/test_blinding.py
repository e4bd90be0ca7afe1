"""A marked draft and a marked reference are looked for on every route, page event and script call."""

import base64
import inspect
import re
import typing
from contextlib import suppress
from types import SimpleNamespace

import gradio as gr
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from gradio.helpers import special_args

from suremed.composing.commands import Command
from suremed.composing.rows import Report
from suremed.composing.shorthand import WORDS
from suremed.domain.case import Case, Prior
from suremed.domain.errors import SuremedError
from tests.fakes import FakePipeline, open_workspace, radiograph
from tests.storage.support import ADA, BEN, add_study, drafted, query, saved, sign
from ui.web import pages
from ui.web.bridge import Bridge
from ui.web.server.api import api_routes
from ui.web.server.files import file_routes
from ui.workflow.access import Reader
from ui.workflow.reader_study.design import Design

MARKS = re.compile(r"zebra|hiatal|quagga|scoliosis|>Model suspects|data-study=.\d+. x=", re.IGNORECASE)
"""The draft's words and finding, the reference's, the worklist's hint, and a point on Cohort."""
NEVER = {"reveal", "_leave", "_delete", "remove_study"}
"""These end the blinding, or the study."""
ARGUMENTS = {
    "read_first": True, "mode": "none", "tau": 0.1, "tau_high": 0.2, "index": 0, "keep": True, "view": "AP",
    "command": None, "communication": None, "order": None, "part": "technique", "place": "first",
    "findings": "Mine.", "impression": "Mine.", "drafter": "plain",
}  # fmt: skip


class Marking(FakePipeline):
    def stream(self, case, choices=None):
        self.hedges = ["Hiatal hernia, like a zebra."] * (case.indication == "marked")
        return super().stream(case, choices)


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The workspace, and a function that gives all that a reader can get of some studies, by route."""
    bridge = []
    monkeypatch.setattr(pages, "Bridge", lambda: bridge.append(Bridge()) or bridge[0])
    with open_workspace(tmp_path, Marking()) as workspace:
        sign(workspace, add_study(workspace, "Unrelated", priors=[Prior("Small effusion.")]), reader=BEN)
        blocks = pages.build_pages(workspace)
        (unrelated,) = query(workspace, "SELECT id FROM studies")[0]

        def walk(reader, studies, tokens=None):
            request = SimpleNamespace(state=SimpleNamespace(reader=reader))
            seen = [*downloads(workspace, reader, studies, tmp_path), *events(blocks, request, studies)]
            seen += calls(bridge[0], request, studies, tokens or {})
            assert len({name for name, _ in seen}) > 50
            texts = ((name, readable(text).replace(f'data-study="{unrelated}"', "")) for name, text in seen)
            return {name for name, text in texts if MARKS.search(text)}

        yield workspace, walk


def readable(text):
    text = text.replace(str(WORDS), "")  # The add box's word list is the same for every study.
    charts = re.findall(r"svg\+xml;base64,([\w+/=]+)", text)
    return re.sub(r"base64,[\w+/=]+", "", text) + "".join(base64.b64decode(svg).decode() for svg in charts)


def downloads(workspace, reader, studies, cache):
    app, routers = FastAPI(), [api_routes(workspace, cache), file_routes(workspace)]

    @app.middleware("http")
    async def admit(request, forward):
        request.state.reader = reader
        return await forward(request)

    for router in routers:
        app.include_router(router)
    client = TestClient(app, raise_server_exceptions=False)
    for route in (route for router in routers for route in router.routes if route.methods == {"GET"}):
        for study in studies if "study_id" in route.path else studies[:1]:
            for format in ("txt", "json", "csv", "fhir") if "format" in route.path else [""]:
                path = route.path.format(study_id=study, index=0, number=1, format=format)
                yield route.path, client.get(path, params={"identifiers": "true"}).text


def events(blocks, request, studies):
    for event in blocks.fns.values():
        if event.fn is None or event.fn.__name__ in NEVER:
            continue
        for study in studies if event.fn.__name__ == "_stream" else studies[:1]:
            data = {"study": study, "ticket": 1, "number": 1, "page": 1, "index": 0, "value": ""}
            data |= dict.fromkeys(("standard", "order", "adoption"), "x")
            values = [isinstance(each, gr.Checkbox) or each.value for each in event.inputs]
            values = [
                "" if v is None and isinstance(c, gr.Textbox) else v
                for c, v in zip(event.inputs, values, strict=True)
            ]
            with suppress(SuremedError, AttributeError):  # An event that lacks its data shows nothing.
                answer = event.fn(*special_args(event.fn, values, request, gr.EventData(None, data))[0])
                yield event.fn.__qualname__, str(list(answer) if inspect.isgenerator(answer) else answer)


def calls(bridge, request, studies, tokens):
    plain = {str: "x", int: 1, float: 1.0, bool: False}
    for name, action in sorted(bridge._actions.items(), key=lambda item: item[0] != "open"):
        for study in studies if name not in NEVER else ():
            known = ARGUMENTS | {"study_id": study, "after": study, "token": tokens.get(study, "x")}
            kinds = {
                k: v.annotation for k, v in inspect.signature(action).parameters.items() if k != "reader"
            }
            args = {
                k: known.get(k, [] if typing.get_origin(v) is list else plain.get(v))
                for k, v in kinds.items()
            }
            yield name, str(bridge._answer({"name": name, "args": args}, request))


def marked_study(workspace, patient):
    case = Case([radiograph(len(patient))], [Prior("Small left effusion.")], "marked")
    study = workspace.imports.case(BEN, case, patient_id=patient)
    return study, drafted(workspace, study, BEN).editor


@pytest.mark.parametrize("kind", ["reading", "preference"])
@pytest.mark.slow
def test_a_reader_studys_reader_finds_no_mark(site, kind):
    workspace, walk = site
    (signed, editor), (unsigned, _) = marked_study(workspace, "A"), marked_study(workspace, "BB")
    sign(workspace, signed, f"{editor.findings} Scoliosis, like a quagga.", reader=BEN)
    query(workspace, f"UPDATE studies SET time = listed_at WHERE id = {signed}")
    later = add_study(workspace, "A", "2999-01-01 10:00", seed=7)
    arms = ["no-draft", "draft"] if kind == "reading" else ["draft", "plain"]
    workspace.reader_studies.create(ADA, Design("Pilot", [signed, unsigned], ["ADA", "Cy"], arms, 1, kind))
    hidden = "SELECT study_id FROM assignments WHERE reader = 'Cy' OR arm = 'no-draft'"
    studies = [signed, unsigned, later, *(study for (study,) in query(workspace, hidden))]

    assert walk(ADA, studies) == set()
    assert walk(Reader.visiting("anyone"), studies) == set()
    assert walk(Reader("Olga"), studies) >= {
        *("open", "compare_modes", "/exports/feedback.{format}", "/exports/{study_id}/{format}"),
        *("WorklistPage._table", "FeedbackPage._report", "CohortPage._show", "ReadPage._stream"),
    }
    workspace.reader_studies.leave(ADA, 1)
    assert "quagga" in workspace.reading.get(ADA, signed).editor.findings


def test_read_first_hides_the_draft_in_a_colleagues_text(site):
    workspace, walk = site
    study, editor = marked_study(workspace, "A")
    for text in (f"{editor.findings}x", f"{editor.findings.replace('zebra', 'big zebra')}xy"):
        editor = saved(workspace, BEN, study, text, "", editor.token)
    workspace.composing.do(BEN, study, Report(editor.findings), Command(verb="drop", row="Hiatal Hernia 1"))
    mine = workspace.reading.open(ADA, study, read_first=True).editor
    workspace.reports.save(BEN, study, f"{editor.findings}z", "", editor.token)
    assert mine.findings == ""
    assert walk(ADA, [study], {study: mine.token}) == set()

    token = workspace.reading.get(ADA, study).editor.token
    assert saved(workspace, ADA, study, "Clear lungs.", "", token).findings == "Clear lungs."
    assert not MARKS.search(str(workspace.reading.get(ADA, study)))
    workspace.reading.reveal(ADA, study)
    revealed = workspace.reading.get(ADA, study)
    assert "zebra" in revealed.result.draft
    assert any(kept.findings.endswith("xyz") for kept in revealed.conflicts)
