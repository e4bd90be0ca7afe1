"""The Read page: the images, and beside them the list of findings over the report."""

from collections.abc import Iterator

import gradio as gr

from suremed.domain.errors import SuremedError
from ui.web.bridge import Bridge, Reply
from ui.web.composer_actions import ComposerActions
from ui.web.macros import MacroPanel
from ui.web.markup import STREAMED, command_button, html, panel, patient_bar, render
from ui.web.report_actions import ReportActions
from ui.web.server.callers import caller
from ui.web.study_actions import StudyActions
from ui.web.study_view import StudyView
from ui.workflow.workspace import Workspace

_STREAM_ENDED = "(last) => { suremed.bridge.streamEnded(last); }"


class ReadPage:
    def __init__(self, workspace: Workspace, bridge: Bridge) -> None:
        self._workspace = workspace
        self._view = StudyView(workspace)
        patient_bar(heading=True)
        with gr.Row(elem_id="workstation", elem_classes="needs-study"):
            html(render("study_side"), elem_classes="stretch")
            with gr.Column(elem_id="editor"):
                self._build_editor(bridge)

        StudyActions(self._workspace, self._view).offer(bridge)
        ReportActions(self._workspace, self._view).offer(bridge)
        ComposerActions(self._workspace).offer(bridge)
        inbox = bridge.component
        # The model takes one study at a time. More would only hold their pixels, and slow others' saves.
        options = STREAMED | {"concurrency_limit": 2}
        streamed = inbox.draft_wanted(self._stream, outputs=inbox, trigger_mode="multiple", **options)
        streamed.then(None, inbox, js=_STREAM_ENDED)

    def _build_editor(self, bridge: Bridge) -> None:
        panel("preference")
        html(render("alerts"))
        with gr.Tabs(elem_id="aids"):
            with gr.Tab("Observations", elem_id="observations"):
                html(render("composer"), elem_classes="stretch")
            with gr.Tab("Priors", elem_id="priors"):
                panel("priors", elem_classes="priors")
            with gr.Tab("Model"):
                panel("draft")
                panel("findings")
                panel("not-assessed")
            with gr.Tab("Changes"):
                panel("diff")
                panel("edits")
                panel("kept")
            with gr.Tab("Macros") as tab:
                MacroPanel(self._workspace, tab, bridge)
        _report_box("Findings")
        _report_box("Impression")
        panel("record", elem_classes="once-signed")
        _report_box("Addendum", "once-signed")
        with gr.Row(elem_id="editor-buttons"):
            html('<span id="save-status" role="status"></span>')
            command_button("Save", "save", elem_classes="while-unsigned")
            command_button("Sign…", "sign", variant="primary", elem_classes="while-unsigned")
            command_button("Add addendum…", "sign", variant="primary", elem_classes="once-signed")

    def _stream(self, request: gr.Request, event: gr.EventData) -> Iterator[Reply]:
        """Each message carries the ticket of its request, by which the page drops a late one."""
        reader = caller(request)
        state: Reply = {"pending": True}
        try:
            for reading in self._workspace.drafting.stream(reader, int(event.study), wait=False):
                yield (state := self._view.state(reader, reading)) | {"ticket": event.ticket}
            if state["pending"]:  # a slow drafter is at work, and the page is to ask again
                yield state | {"ticket": event.ticket, "later": True}
        except SuremedError as error:
            yield {"error": str(error), "ticket": event.ticket}


def _report_box(label: str, *classes: str) -> None:
    """A plain text area, which dictation software can type into. No event ever writes to it."""
    gr.Textbox(
        label=label,
        lines=3,
        max_lines=3,
        interactive=True,
        autoscroll=False,
        elem_id=label.lower(),
        elem_classes=["report-box", *classes],
        html_attributes=gr.InputHTMLAttributes(autocomplete="off"),
    )
