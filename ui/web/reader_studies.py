"""The page of reader studies: their progress and results, a reader's queue, and a form for a new one."""

import re

import gradio as gr

from suremed.errors import InputError, SuremedError
from suremed.metrics.arms import Arm
from ui.web.markup import QUIET, html, relaying, render
from ui.web.server.callers import caller
from ui.workflow.reader_study.service import Design, Standard
from ui.workflow.workspace import Workspace


class ReaderStudiesPage:
    def __init__(self, workspace: Workspace) -> None:
        self._studies = workspace.reader_studies

    def build(self, tab: gr.Tab) -> None:
        with gr.Column(elem_id="reader-studies-page"):
            listed = html(js_on_load=relaying("results", "delete"))
            results = html()
            with gr.Accordion("New reader study", open=False, elem_id="new-reader-study"):
                with gr.Row(elem_classes="controls"):
                    name = gr.Textbox(label="Name of the study")
                    readers = gr.Textbox(label="Readers", placeholder="Their names, with commas between")
                with gr.Row(elem_classes="controls"):
                    search = gr.Textbox(label="Studies", placeholder="A search, or ids: #4 #7")
                    count = gr.Textbox(label="How many, drawn at random", placeholder="All")
                    seed = gr.Textbox("1", label="Seed")
                arms = gr.CheckboxGroup(
                    [(arm.label, str(arm)) for arm in Arm], value=[Arm.NO_DRAFT, Arm.DRAFT], label="Arms"
                )
                create = gr.Button("Create", variant="primary", size="md")
                problem = html()

        tab.select(self._listed, outputs=[listed, results], **QUIET)
        listed.results(self._results, outputs=results, **QUIET)
        listed.delete(self._delete, outputs=[listed, results], **QUIET)
        create.click(
            self._create, [name, readers, search, count, seed, arms], [listed, problem, name], **QUIET
        )

    def _listed(self, request: gr.Request) -> tuple[str, str]:
        return render("reader_studies", overviews=self._studies.all(caller(request))), ""

    def _results(self, event: gr.EventData, request: gr.Request) -> str:
        from ui.workflow.reader_study.report import report  # statsmodels is slow to import

        try:
            standard: Standard | None = "majority" if event.standard == "majority" else None
            return report(
                self._studies.analyse(caller(request), int(event.number), standard), whole_page=False
            )
        except SuremedError as error:
            return render("outcome", error=error)

    def _delete(self, event: gr.EventData, request: gr.Request) -> tuple[str, str]:
        try:
            self._studies.delete(caller(request), int(event.number))
        except SuremedError as error:
            return gr.skip(), render("outcome", error=error)
        return self._listed(request)

    def _create(
        self,
        name: str,
        readers: str,
        search: str,
        count: str,
        seed: str,
        arms: list[str],
        request: gr.Request,
    ) -> tuple[str, str, str]:
        organiser = caller(request)
        try:
            number = _whole(seed, "seed")
            if re.fullmatch(r"(#\d{1,9}[\s,]*)+", search.strip()):
                studies = [int(digits) for digits in re.findall(r"\d+", search)]
            else:
                wanted = _whole(count, "how many") if count.strip() else None
                studies = self._studies.pick(organiser, search, wanted, number)
            design = Design(name, studies, readers.split(","), [Arm(arm) for arm in arms], number)
            self._studies.create(organiser, design)
        except SuremedError as error:
            return gr.skip(), render("outcome", error=error), gr.skip()
        return self._listed(request)[0], "", ""


def _whole(text: str, what: str) -> int:
    if not re.fullmatch(r"\d{1,9}", text.strip()):
        raise InputError(what, "give a whole number of at most nine digits")
    return int(text)
