"""The page that inspects the filter: every prior sentence's score, and the draft under each mode."""

import gradio as gr

from suremed.domain.vocabulary import FilterMode
from ui.web.aligned_priors import align, scores_in
from ui.web.bridge import Bridge, Reply
from ui.web.markup import html, patient_bar, render
from ui.web.score_plot import Axis
from ui.workflow.access import Reader
from ui.workflow.workspace import Workspace


class InspectionPage:
    def __init__(self, workspace: Workspace, tab: gr.Tab, bridge: Bridge) -> None:
        self._workspace = workspace
        patient_bar()
        catch_up = "window.suremed?.refill(); window.suremed?.inspector.refresh();"  # A tab is mounted late.
        html(
            render("inspector", modes=list(FilterMode)),
            js_on_load=catch_up,
            elem_id="inspection",
            elem_classes="needs-study",
        )
        bridge.offer(self.refilter, self.compare_modes)
        tab.select(None, js="() => { suremed.inspector.refresh(); }")

    def refilter(self, reader: Reader, study_id: int, mode: FilterMode, tau: float, tau_high: float) -> Reply:
        """No model runs here, so this can follow a slider."""
        reading = self._workspace.reading.get(reader, study_id)
        sentences = reading.refiltered(mode, tau, tau_high)
        result, rows = reading.result, align(sentences, len(reading.priors))
        in_use = (result.mode, result.tau, result.tau_high) if result else (mode, tau, tau_high)
        axis = Axis.covering([*scores_in(rows), *in_use[1:]], 5, 115)
        shown = {"rows": rows, "axis": axis, "tau": tau, "tau_high": tau_high}
        scores = render("scores", reading=reading, applied=in_use == (mode, tau, tau_high), **shown)
        return {"panels": {"scores": scores}, "span": axis.span}

    def compare_modes(self, reader: Reader, study_id: int, tau: float, tau_high: float) -> Reply:
        results = self._workspace.drafting.compare_modes(reader, study_id, tau, tau_high)
        return {"panels": {"modes": render("modes", results=list(results.values()))}}
