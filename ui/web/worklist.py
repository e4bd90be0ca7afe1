"""The Worklist page: find a study, or add one."""

from contextlib import suppress

import gradio as gr
from pydantic import TypeAdapter

from suremed.domain.errors import SuremedError
from ui.web.importing import ImportPanel
from ui.web.markup import QUIET, command_button, html, relaying, render
from ui.web.pacs import PacsPanel
from ui.web.server.callers import caller
from ui.workflow.deliveries import Channel
from ui.workflow.demo.films import missing_films
from ui.workflow.errors import NotFound
from ui.workflow.values import Order, StudyStatus
from ui.workflow.workspace import Workspace

_REFRESH_SECONDS = 4
_STORE = "(await import(location.origin + '/suremed/static/stores.js')).browserStore"
_ORDER = TypeAdapter(Order)
_STATUSES = [("All", "all"), *((status.capitalize(), str(status)) for status in StudyStatus)]


class WorklistPage:
    def __init__(self, workspace: Workspace, pages: gr.Tabs, tab: gr.Tab) -> None:
        self._workspace = workspace
        self._stand_ins = bool(missing_films(workspace.settings.films_dir))
        with gr.Row(elem_id="worklist-page"):
            with gr.Column():
                with gr.Row(elem_classes="controls"):
                    search = gr.Textbox(
                        label="Search",
                        placeholder="Search by name, ID, accession number or date",
                        max_lines=1,
                        container=False,
                    )
                    status = gr.Radio(
                        _STATUSES,
                        value="all",
                        container=False,
                        elem_id="status-filter",
                        elem_classes="segments",
                    )
                    urgent = gr.Checkbox(
                        label="Urgent first", container=False, elem_id="urgent-first", min_width=0
                    )
                    command_button("Next study", "next-study", variant="primary")
                table = html(
                    render("note", text="Loading the worklist…"),
                    js_on_load=relaying("turn", "sort", "abandon"),
                )
                order = gr.Textbox("study down", visible="hidden")
                number = gr.Number(1, precision=0, visible="hidden")
            with gr.Column(), gr.Tabs(elem_id="add-studies"):
                outcomes = [*ImportPanel(self._workspace).build(), *PacsPanel(self._workspace).build()]

        timer = gr.Timer(_REFRESH_SECONDS)
        table.abandon(self._give_up, **QUIET)
        table.sort(self._sort, outputs=order, **QUIET)
        gr.on([search.input, status.input, urgent.input, order.change], None, outputs=number, js="() => 1")
        table.turn(self._turn, outputs=number, **QUIET)
        number.change(None, js="() => document.querySelector('#worklist').scrollTo(0, 0)")
        tab.select(None, outputs=urgent, js=f"async () => {_STORE}.getItem('urgent-first') === 'true'")
        urgent.input(None, urgent, js=f"async (on) => {_STORE}.setItem('urgent-first', on)")
        gr.on(
            [tab.select, timer.tick, search.change, status.change, number.change, order.change, urgent.change]
            + [outcome.change for outcome in outcomes],
            self._table,
            [search, status, number, order, urgent],
            table,
            trigger_mode="always_last",
            **QUIET,
        )
        pages.select(self._refresh_while_shown, outputs=timer, **QUIET)

    def _table(
        self, search: str, status: str, number: int, sort: str, urgent: bool, request: gr.Request
    ) -> str:
        wanted, (column, _, direction) = None if status == "all" else StudyStatus(status), sort.partition(" ")
        order = _ORDER.validate_python((column, direction == "down", urgent))
        workspace, reader = self._workspace, caller(request)
        try:
            page = workspace.worklist.page(reader, search=search, status=wanted, page=number, order=order)
            uncalled, uncalled_total = workspace.calls.waiting(reader)
            unsent, unsent_total = workspace.deliveries.failing(reader)
        except SuremedError as error:
            return render("outcome", error=error)
        return render(
            "worklist",
            page=page,
            uncalled=uncalled,
            uncalled_total=uncalled_total,
            unsent=unsent,
            unsent_total=unsent_total,
            order=order,
            filtered=search or wanted,
            model=workspace.model.state,
            stand_ins=self._stand_ins,
        )

    def _give_up(self, event: gr.EventData, request: gr.Request) -> None:
        with suppress(NotFound):
            self._workspace.deliveries.give_up(caller(request), int(event.study), Channel(event.channel))

    @staticmethod
    def _sort(event: gr.EventData) -> str:
        return str(event.order)

    @staticmethod
    def _turn(event: gr.EventData) -> int:
        return int(event.page)

    @staticmethod
    def _refresh_while_shown(event: gr.SelectData) -> gr.Timer:
        return gr.Timer(active=event.index == 0)
