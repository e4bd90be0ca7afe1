"""The Cohort page: the filter's scores over many signed studies, against thresholds that can be moved."""

from typing import Any

import gradio as gr

from suremed.domain.errors import SuremedError
from ui.web.cohort_plot import plot_cohort
from ui.web.feedback import chosen_reports
from ui.web.markup import QUIET, html, relaying, render
from ui.web.server.callers import caller
from ui.workflow.access import Reader
from ui.workflow.demo import samples
from ui.workflow.feedback.cohort import Scores
from ui.workflow.workspace import Workspace


class CohortPage:
    def __init__(self, workspace: Workspace, tab: gr.Tab) -> None:
        self._cohort, self._samples = workspace.cohort, workspace.samples
        with gr.Column(elem_id="cohort-page"):
            with gr.Row(elem_classes=["controls", "filters"]):
                search = gr.Textbox(label="Studies", placeholder="All signed studies, or a search")
                since = gr.Textbox(label="First day", placeholder="YYYY-MM-DD")
                until = gr.Textbox(label="Last day", placeholder="YYYY-MM-DD")
            with gr.Row(elem_classes=["controls", "thresholds"]):
                tau = _slider("Threshold τ", "cohort-tau")
                tau_high = _slider("Threshold τ high, for vanished findings", "cohort-tau-high")
                adopt = gr.Button(
                    "Adopt for the site", variant="primary", size="md", min_width=0, interactive=False
                )
            shown = html(render("note", text="Loading the scores…"), js_on_load=relaying("back"))
            visited = gr.Checkbox(False, visible="hidden")

        controls, taus = [search, since, until, tau, tau_high], [tau, tau_high]
        for done in (
            tab.select(self._opened, visited, [*taus, adopt, visited], **QUIET),
            adopt.click(self._adopt, taus, **QUIET),
            shown.back(self._go_back, outputs=taus, **QUIET),
        ):
            done.then(self._show, controls, shown, **QUIET)
        gr.on(
            [each.change for each in controls],
            self._show,
            controls,
            shown,
            trigger_mode="always_last",
            **QUIET,
        )

    def _show(
        self, search: str, since: str, until: str, tau: float, tau_high: float, request: gr.Request
    ) -> str:
        reader = caller(request)
        try:
            scores, fictional = self._scores(reader, search, since, until)
            in_force = self._cohort.thresholds(reader)
        except SuremedError as error:
            return render("outcome", error=error)
        plot = plot_cohort(scores, tau or 0, tau_high or 0)
        return render("cohort", scores=scores, in_force=in_force, plot=plot, fictional=fictional)

    def _opened(self, visited: bool, request: gr.Request) -> list[Any]:
        """Thresholds that are being tried stay while the reader looks at a study."""
        if visited or (sliders := self._in_force(request))[0] == gr.skip():
            return gr.skip()
        return [*sliders, gr.Button(interactive=True), True]

    def _in_force(self, request: gr.Request) -> list[Any]:
        """Both sliders at the thresholds in force, over the scores that occur."""
        reader = caller(request)
        try:
            in_force, scores = self._cohort.thresholds(reader), self._scores(reader, "", "", "")[0]
        except SuremedError:
            return [gr.skip(), gr.skip()]  # the plot's place says why
        low, high = plot_cohort(scores, in_force.tau, in_force.tau_high).axis.span
        return [
            gr.Slider(minimum=low, maximum=high, value=value) for value in (in_force.tau, in_force.tau_high)
        ]

    def _scores(self, reader: Reader, search: str, since: str, until: str) -> tuple[Scores, bool]:
        """The site's, or until it has any the fictional ones; and whether they are fictional."""
        where = chosen_reports("", since, until, "")
        scores = self._cohort.scores(reader, where, search)
        if scores.studies or (search + since + until).strip():
            return scores, False
        return self._samples.workspace().cohort.scores(samples.READER, where), True

    def _adopt(self, tau: float, tau_high: float, request: gr.Request) -> None:
        self._cohort.adopt(caller(request), tau or 0, tau_high or 0)

    def _go_back(self, event: gr.EventData, request: gr.Request) -> list[Any]:
        self._cohort.go_back(caller(request), str(event.adoption))
        return self._in_force(request)


def _slider(label: str, name: str) -> gr.Slider:
    return gr.Slider(-1, 1, 0, step=0.001, label=label, interactive=True, buttons=[], elem_id=name)
