"""Searching the PACS, and retrieving a study with its priors."""

from collections.abc import Iterator

import gradio as gr

from suremed.domain.errors import SuremedError
from suremed.exchange.dicomweb import StudyQuery
from suremed.exchange.report import display_name
from ui.web.markup import QUIET, STREAMED, html, relaying, render
from ui.web.server.callers import caller
from ui.workflow.pacs import Pacs
from ui.workflow.text import typed_date
from ui.workflow.workspace import Workspace

_SHOW_OUTCOME = "() => { document.querySelector('#pacs-outcome').scrollIntoView({ block: 'nearest' }); }"


class PacsPanel:
    def __init__(self, workspace: Workspace) -> None:
        self._pacs = Pacs(workspace)
        self._workspace = workspace

    def build(self) -> list[gr.HTML]:
        """One tab. Returns the places that report an addition to the worklist."""
        if self._workspace.settings.demo:
            return []
        with gr.Tab("PACS") as tab:
            received = html(elem_id="pacs-received")
            tab.select(self._received, outputs=received, **QUIET)
            if self._pacs.unavailable:
                html(render("note", text=self._pacs.unavailable))
                return []
            with gr.Row():
                fields = [
                    gr.Textbox(label=label, min_width=90) for label in ("Name", "Patient ID", "Accession")
                ]
            with gr.Row():
                fields += [
                    gr.Textbox(label=label, placeholder="YYYY-MM-DD", min_width=90)
                    for label in ("From", "To")
                ]
            button = gr.Button("Search the PACS", variant="primary", size="md")
            outcome = html(elem_id="pacs-outcome")
            found = html(js_on_load=relaying("turn", "retrieve"), elem_id="pacs-studies")
        gr.on([button.click, *(field.submit for field in fields)], self._search, fields, found, **STREAMED)
        found.turn(self._search, fields, found, **STREAMED)
        found.retrieve(self._retrieve, outputs=outcome, trigger_mode="multiple", **STREAMED)
        outcome.change(None, js=_SHOW_OUTCOME)
        return [outcome]

    def _received(self, request: gr.Request) -> str:
        return render("received", receipts=self._workspace.arrivals.receipts(caller(request)))

    def _search(
        self,
        request: gr.Request,
        event: gr.EventData,
        name: str,
        patient_id: str,
        accession: str,
        *dates: str,
    ) -> Iterator[str]:
        yield render("note", text="Searching…")
        try:
            since, until = (typed_date(date, "date") for date in dates)
            query = StudyQuery(
                patient_id=patient_id, patient_name=name, accession=accession, since=since, until=until
            )
            number = int(event.page) if isinstance(event.target, gr.HTML) else 1
            page = self._pacs.search(caller(request), query, number)
            yield render("pacs_studies", page=page, name=display_name)
        except SuremedError as error:
            yield render("outcome", error=error)

    def _retrieve(self, request: gr.Request, event: gr.EventData) -> Iterator[str]:
        yield render("note", text="Retrieving the study and its priors…")
        try:
            retrieval = self._pacs.retrieve(caller(request), event.uid)
            notice = render("retrieved", notice=retrieval.notice)
            yield notice + render("imported", summary=retrieval.summary, study=retrieval.study_id)
        except SuremedError as error:
            yield render("outcome", error=error)
