"""The Worklist page: find a study, or add one."""

import gradio as gr

from suremed.errors import SuremedError
from ui.web.importing import ImportPanel
from ui.web.markup import QUIET, command_button, html, relaying, render
from ui.web.pacs import PacsPanel
from ui.web.server.callers import caller
from ui.workflow.values import StudyStatus
from ui.workflow.workspace import Workspace

_REFRESH_SECONDS = 4
_STATUSES = [("All", "all"), *((status.capitalize(), str(status)) for status in StudyStatus)]


class WorklistPage:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def build(self, pages: gr.Tabs, tab: gr.Tab) -> None:
        with gr.Row(elem_id="worklist-page"):
            with gr.Column():
                with gr.Row(elem_classes="controls"):
                    search = gr.Textbox(
                        label="Search", placeholder="Search by name, ID or accession number", container=False
                    )
                    status = gr.Radio(
                        _STATUSES,
                        value="all",
                        container=False,
                        elem_id="status-filter",
                        elem_classes="segments",
                    )
                    command_button("Next study", "next-study", variant="primary")
                table = html(render("note", text="Loading the worklist…"), js_on_load=relaying("turn"))
                number = gr.Number(1, precision=0, visible="hidden")
            with gr.Column(), gr.Tabs(elem_id="add-studies"):
                outcomes = [*ImportPanel(self._workspace).build(), *PacsPanel(self._workspace).build()]

        timer = gr.Timer(_REFRESH_SECONDS)
        gr.on([search.input, status.input], None, outputs=number, js="() => 1")
        table.turn(self._turn, outputs=number, **QUIET)
        gr.on(
            [tab.select, timer.tick, search.change, status.change, number.change]
            + [outcome.change for outcome in outcomes],
            self._table,
            [search, status, number],
            table,
            trigger_mode="always_last",
            **QUIET,
        )
        pages.select(self._refresh_while_shown, outputs=timer, **QUIET)

    def _table(self, search: str, status: str, number: int, request: gr.Request) -> str:
        wanted = None if status == "all" else StudyStatus(status)
        try:
            page = self._workspace.worklist.page(caller(request), search=search, status=wanted, page=number)
        except SuremedError as error:
            return render("outcome", error=error)
        return render("worklist", page=page, filtered=search or wanted, model=self._workspace.model_state())

    @staticmethod
    def _turn(event: gr.EventData) -> int:
        return int(event.page)

    @staticmethod
    def _refresh_while_shown(event: gr.SelectData) -> gr.Timer:
        return gr.Timer(active=event.index == 0)
