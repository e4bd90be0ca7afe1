"""The Cohort page: the filter's scores over many signed studies, against thresholds that can be moved."""

import gradio as gr

from suremed.errors import SuremedError
from ui.web.cohort_plot import plot_cohort
from ui.web.feedback import chosen_reports
from ui.web.inspection import threshold_slider
from ui.web.markup import QUIET, html, render
from ui.web.server.callers import caller
from ui.workflow.demo import samples
from ui.workflow.workspace import Workspace


class CohortPage:
    def __init__(self, workspace: Workspace) -> None:
        self._cohort, self._samples = workspace.cohort, workspace.samples

    def build(self, tab: gr.Tab) -> None:
        with gr.Column(elem_id="cohort-page"):
            with gr.Row(elem_classes=["controls", "filters"]):
                search = gr.Textbox(label="Studies", placeholder="All signed studies, or a search")
                since = gr.Textbox(label="First day", placeholder="YYYY-MM-DD")
                until = gr.Textbox(label="Last day", placeholder="YYYY-MM-DD")
            with gr.Row(elem_classes=["controls", "thresholds"]):
                tau = threshold_slider("Threshold τ", "cohort-tau")
                tau_high = threshold_slider("Threshold τ high, for vanished findings", "cohort-tau-high")
                back = gr.Button("Go back", size="md", min_width=0)
                adopt = gr.Button("Adopt for the site", variant="primary", size="md", min_width=0)
            shown = html(render("note", text="Loading the scores…"))

        controls, taus = [search, since, until, tau, tau_high], [tau, tau_high]
        for done in (
            tab.select(self._in_force, outputs=taus, **QUIET),
            adopt.click(self._adopt, taus, taus, **QUIET),
            back.click(self._go_back, outputs=taus, **QUIET),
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
            where = chosen_reports("", since, until, "")
            scores = self._cohort.scores(reader, where, search)
            if fictional := not (scores.studies or (search + since + until).strip()):
                scores = self._samples.workspace().cohort.scores(samples.READER, where)
            in_force = self._cohort.thresholds(reader)
        except SuremedError as error:
            return render("outcome", error=error)
        plot = plot_cohort(scores, tau or 0, tau_high or 0)
        return render("cohort", scores=scores, in_force=in_force, plot=plot, fictional=fictional)

    def _in_force(self, request: gr.Request) -> tuple[float, float]:
        try:
            thresholds = self._cohort.thresholds(caller(request))
        except SuremedError:
            return gr.skip()  # the plot's place says why
        return thresholds.tau, thresholds.tau_high

    def _adopt(self, tau: float, tau_high: float, request: gr.Request) -> tuple[float, float]:
        self._cohort.adopt(caller(request), tau or 0, tau_high or 0)
        return self._in_force(request)

    def _go_back(self, request: gr.Request) -> tuple[float, float]:
        if self._cohort.thresholds(caller(request)).adopted_by:
            self._cohort.go_back(caller(request))
        return self._in_force(request)
