"""The Gradio app: the pages in one frame."""

import gradio as gr

from ui.web.bridge import Bridge
from ui.web.cohort import CohortPage
from ui.web.feedback import FeedbackPage
from ui.web.inspection import InspectionPage
from ui.web.markup import QUIET, html, render
from ui.web.read import ReadPage
from ui.web.reader_studies import ReaderStudiesPage
from ui.web.server.callers import caller
from ui.web.worklist import WorklistPage
from ui.workflow.workspace import Workspace


def build_pages(workspace: Workspace) -> gr.Blocks:
    """The pages keep nothing about a reader on the server: each call says who and which study."""

    def reader_name(request: gr.Request) -> str:
        return render("frame", settings=workspace.settings, reader=caller(request).name)

    with gr.Blocks(title="SURE-Med", analytics_enabled=False, fill_width=True) as blocks:
        frame = html(render("frame", settings=workspace.settings, reader=None), elem_id="frame")
        html(render("dialogs"))
        bridge = Bridge()
        # Gradio mounts a tab when it is first shown. Starting on Read makes the first study open as
        # quickly as any other; the script then turns to the worklist unless a study is linked.
        with gr.Tabs(selected="read", elem_id="pages") as pages:
            with gr.Tab("Worklist", elem_id="worklist") as tab:
                WorklistPage(workspace, pages, tab)
            with gr.Tab("Read", id="read", elem_id="read"):
                ReadPage(workspace, bridge)
            with gr.Tab("Inspect the filter", elem_id="inspect") as tab:
                InspectionPage(workspace, tab, bridge)
            with gr.Tab("Cohort", elem_id="cohort") as tab:
                CohortPage(workspace, tab)
            with gr.Tab("Feedback", elem_id="feedback") as tab:
                FeedbackPage(workspace, tab)
            with gr.Tab("Reader studies", elem_id="reader-studies") as tab:
                ReaderStudiesPage(workspace, tab, bridge)
        blocks.load(reader_name, outputs=frame, **QUIET)
    return blocks
