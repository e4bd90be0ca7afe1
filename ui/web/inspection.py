"""The page that inspects the filter: every prior sentence's score, and the draft under each mode."""

import gradio as gr

from suremed.vocabulary import FilterMode
from ui.web.bridge import Bridge, Reply
from ui.web.markup import command_button, panel, patient_bar, render
from ui.web.score_plot import plot_scores
from ui.workflow.access import Reader
from ui.workflow.workspace import Workspace


class InspectionPage:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def build(self, tab: gr.Tab, bridge: Bridge) -> None:
        patient_bar()
        with gr.Column(elem_id="inspection", elem_classes="needs-study"):
            panel("no-filter")
            with gr.Row(elem_id="filter-controls", elem_classes=["controls", "thresholds", "needs-filter"]):
                modes = [str(mode) for mode in FilterMode]
                mode = gr.Radio(
                    modes, label="Filter", interactive=True, elem_id="filter-mode", elem_classes="segments"
                )
                tau = threshold_slider("Threshold τ", "tau")
                tau_high = threshold_slider("Threshold τ high, for vanished findings", "tau-high")
                command_button("Defaults", "default-filter", elem_classes="while-unsigned")
                command_button(
                    "Use for this study", "apply-filter", variant="primary", elem_classes="while-unsigned"
                )
            panel("scores", elem_classes="needs-filter")
            panel("modes", elem_classes="needs-filter")

        controls = [mode, tau, tau_high]
        bridge.offer(self.refilter, self.compare_modes)
        bridge.component.filter_loaded(None, outputs=controls, js="() => suremed.inspector.controls()")
        tab.select(None, js="() => { suremed.inspector.refresh(); }")
        gr.on(
            [mode.input, tau.change, tau_high.change],
            None,
            controls,
            js="(...values) => { suremed.inspector.preview(...values); }",
            trigger_mode="multiple",
        )

    def refilter(self, reader: Reader, study: int, mode: FilterMode, tau: float, tau_high: float) -> Reply:
        """No model runs here, so this can follow a slider."""
        reading = self._workspace.reading.get(reader, study)
        sentences = self._workspace.reading.refilter(reader, study, mode, tau, tau_high)
        result = reading.result
        applied = result and (result.mode, result.tau, result.tau_high) == (mode, tau, tau_high)
        plot = plot_scores(sentences, tau, tau_high)
        return {
            "panels": {
                "scores": render("scores", reading=reading, sentences=sentences, plot=plot, applied=applied)
            }
        }

    def compare_modes(self, reader: Reader, study: int, tau: float, tau_high: float) -> Reply:
        results = self._workspace.drafting.compare_modes(reader, study, tau, tau_high)
        return {"panels": {"modes": render("modes", results=list(results.values()))}}


def threshold_slider(label: str, name: str) -> gr.Slider:
    """Scores are cosines."""
    return gr.Slider(-1, 1, 0, step=0.001, label=label, interactive=True, buttons=[], elem_id=name)
