"""The Feedback page: what readers did with the drafts."""

import gradio as gr

from suremed.domain.errors import SuremedError
from ui.web.markup import QUIET, html, render
from ui.web.server.callers import caller
from ui.workflow.demo import samples
from ui.workflow.drawing import address_of
from ui.workflow.feedback import figures
from ui.workflow.feedback.export import NOTICE
from ui.workflow.text import typed_date
from ui.workflow.values import FeedbackFilter
from ui.workflow.workspace import Workspace

_ALL_READERS, _ALL_BUNDLES = ("All readers", ""), ("All bundles", "")
# An export must be what the page shows, so its links wait until the page has caught up with the filters.
_HOLD_LINKS = "(...filters) => { document.body.dataset.feedback = 'pending'; return filters; }"
_FREE_LINKS = "() => { delete document.body.dataset.feedback; }"


class FeedbackPage:
    def __init__(self, workspace: Workspace, tab: gr.Tab) -> None:
        self._workspace = workspace
        with gr.Column(elem_id="feedback-page"):
            with gr.Row(elem_classes=["controls", "filters"]):
                reader = gr.Dropdown([_ALL_READERS], value="", label="Reader", allow_custom_value=True)
                since = gr.Textbox(label="Signed from", placeholder="YYYY-MM-DD")
                until = gr.Textbox(label="Signed until", placeholder="YYYY-MM-DD")
                bundle = gr.Dropdown([_ALL_BUNDLES], value="", label="Bundle", allow_custom_value=True)
                drafters = gr.Dropdown(
                    [], label="Drafters (all, if empty)", multiselect=True, allow_custom_value=True
                )
                refresh = gr.Button("Update", size="md", min_width=0)
            summary = html(render("note", text="Loading the figures…"))

        tab.select(self._options, outputs=[reader, bundle, drafters], **QUIET)
        filters = [reader, since, until, bundle, drafters]
        gr.on(
            [tab.select, refresh.click, *(each.change for each in filters)],
            self._report,
            filters,
            summary,
            js=_HOLD_LINKS,
            trigger_mode="always_last",
            **QUIET,
        ).then(None, js=_FREE_LINKS)

    def _options(self, request: gr.Request) -> list[gr.Dropdown]:
        options = self._workspace.feedback.options(caller(request))
        readers = [_ALL_READERS, *((name, name) for name in options.readers)]
        bundles = [_ALL_BUNDLES, *((digest[:12], digest) for digest in options.bundles)]
        return [gr.Dropdown(choices=each) for each in (readers, bundles, options.drafters)]

    def _report(
        self,
        reader: str,
        since: str,
        until: str,
        bundle: str,
        drafters: list[str] | None,
        request: gr.Request,
    ) -> str:
        try:
            where = chosen_reports(reader, since, until, bundle, *drafters or ())
            summary = self._workspace.feedback.summary(caller(request), where)
            filtered = where != FeedbackFilter()
            if fictional := not (summary.signed or filtered or self._workspace.model.state.error):
                summary = self._workspace.samples.workspace().feedback.summary(samples.READER)
        except SuremedError as error:
            return render("outcome", error=error)
        drawn = figures.render(summary) if summary.signed > summary.read_first else {}
        return render(
            "feedback",
            summary=summary,
            charts={title: address_of(svg) for title, svg in drawn.items()},
            where=where,
            filtered=filtered,
            fictional=fictional,
            notice=NOTICE,
        )


def chosen_reports(reader: str, since: str, until: str, bundle: str, *drafters: str) -> FeedbackFilter:
    days = typed_date(since, "Signed from"), typed_date(until, "Signed until")
    return FeedbackFilter(reader or None, *days, bundle or None, drafters)
