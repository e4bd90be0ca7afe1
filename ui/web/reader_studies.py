"""The page of reader studies: their progress and results, a reader's queue, and a form for a new one."""

import re
from collections.abc import Callable, Iterator
from typing import Literal

import gradio as gr

from suremed.domain.errors import InputError, SuremedError
from suremed.domain.vocabulary import FilterMode
from suremed.metrics.arms import Arm
from ui.web.bridge import Bridge, Reply
from ui.web.markup import QUIET, STREAMED, html, relaying, render
from ui.web.server import links
from ui.web.server.callers import caller
from ui.workflow.access import Reader
from ui.workflow.reader_study.design import Design
from ui.workflow.reader_study.report import report
from ui.workflow.reader_study.service import Standard
from ui.workflow.workspace import Workspace

_KINDS = [("Readers write reports", "reading"), ("Readers choose the better of two", "preference")]


class ReaderStudiesPage:
    def __init__(self, workspace: Workspace, tab: gr.Tab, bridge: Bridge) -> None:
        self._workspace = workspace
        self._studies = workspace.reader_studies
        self._drafters = workspace.drafting.drafters
        with gr.Column(elem_id="reader-studies-page"):
            listed = html(js_on_load=relaying("results", "leave", "delete"))
            results = html()
            with gr.Accordion("New reader study", open=False, elem_id="new-reader-study") as form_box:
                with gr.Row(elem_classes="controls"):
                    name = gr.Textbox(label="Name of the study")
                    readers = gr.Textbox(label="Readers", placeholder="Their names, with commas between")
                with gr.Row(elem_classes="controls"):
                    search = gr.Textbox(label="Studies", placeholder="A search, or ids: #4 #7")
                    count = gr.Textbox(label="How many, drawn at random", placeholder="All")
                    seed = gr.Textbox("1", label="Seed")
                kind = gr.Radio(_KINDS, value="reading", label="Kind")
                arms = self._arms("reading")
                create = gr.Button("Create", variant="primary", size="md")
                problem = html()

        bridge.offer(self.mark_significant)
        bridge.offer_changes(prefer=self._studies.prefer)
        tab.select(self._listed, outputs=[listed, results], **QUIET)
        gr.on([kind.change, form_box.expand], self._arms, kind, arms, **QUIET)
        listed.results(self._results, outputs=results, **QUIET)
        listed.leave(self._leave, outputs=[listed, results], **QUIET)
        listed.delete(self._delete, outputs=[listed, results], **QUIET)
        form = [name, readers, search, count, seed, kind, arms]
        create.click(self._create, form, [listed, problem, name], **STREAMED)

    def mark_significant(self, reader: Reader, study_id: int, edit: int | None) -> Reply:
        marked = self._workspace.feedback.mark_significant(reader, study_id, edit)
        verdict = "Marked" if marked.significant else "No longer marked"
        change = f"“{marked.after}”" if marked.after else f"removing “{marked.before}”"
        return {
            "message": f"{verdict} as clinically significant: {change}",
            "panels": {"edits": render("edits", edits=self._workspace.reports.edits(reader, study_id))},
        }

    def _arms(self, kind: str) -> gr.CheckboxGroup:
        arms = [Arm(Arm.NO_DRAFT if kind == "reading" else Arm.REFERENCE)]
        arms += [
            Arm.of(drafter, mode)
            for drafter in self._drafters() or ["draft"]
            for mode in reversed(FilterMode)
        ]
        choices = [(arm.label, str(arm)) for arm in arms]
        return gr.CheckboxGroup(choices, value=[arm for _, arm in choices[:2]], label="Arms")

    def _listed(self, request: gr.Request) -> tuple[str, str]:
        return render("reader_studies", overviews=self._studies.all(caller(request))), ""

    def _results(self, event: gr.EventData, request: gr.Request) -> str:
        try:
            standard: Standard | None = "majority" if event.standard == "majority" else None
            analysis = self._studies.analyse(caller(request), int(event.number), standard)
        except SuremedError as error:
            return render("outcome", error=error)
        return report(analysis, export=links.reader_study_url(analysis.overview.id, analysis.standard))

    def _leave(self, event: gr.EventData, request: gr.Request) -> tuple[str, str]:
        return self._after(self._studies.leave, event, request)

    def _delete(self, event: gr.EventData, request: gr.Request) -> tuple[str, str]:
        return self._after(self._studies.delete, event, request)

    def _after(
        self, act: Callable[[Reader, int], None], event: gr.EventData, request: gr.Request
    ) -> tuple[str, str]:
        try:
            act(caller(request), int(event.number))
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
        kind: Literal["reading", "preference"],
        arms: list[str],
        request: gr.Request,
    ) -> Iterator[tuple[str, str, str]]:
        organiser, warnings = caller(request), list[str]()
        try:
            number, wanted = _whole(seed, "seed"), _whole(count, "how many") if count.strip() else None
            listed = re.fullmatch(r"(#\d{1,9}[\s,]*)+", search.strip())
            among = [int(digits) for digits in re.findall(r"\d+", search)] if listed else search
            studies = self._studies.pick(organiser, among, wanted, number)
            note = render("note", text=f"Writing the drafts of {len(studies):,} studies…")
            yield gr.skip(), note, gr.skip()
            design = Design(name, studies, readers.split(","), arms, number, kind)
            self._studies.create(organiser, design, warnings.append)
        except SuremedError as error:
            yield gr.skip(), render("outcome", error=" ".join([str(error), *warnings[:1]])), gr.skip()
            return
        yield self._listed(request)[0], render("note", text=" ".join(warnings)), ""


def _whole(text: str, what: str) -> int:
    if not re.fullmatch(r"\d{1,9}", text.strip()):
        raise InputError(what, "give a whole number of at most nine digits")
    return int(text)
