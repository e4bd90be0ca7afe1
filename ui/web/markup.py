"""Templates to HTML. Everything is escaped, so markup in a report or a header shows as text."""

import datetime
from pathlib import Path
from typing import Any

import gradio as gr
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ui.web.score_plot import told_apart
from ui.web.server import links
from ui.workflow.text import day

QUIET: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private", "queue": False}
"""Options for an event that is answered at once, and covers nothing with a spinner."""

STREAMED: dict[str, Any] = QUIET | {"queue": True, "concurrency_limit": 16}
"""For an event that yields as it goes, which only Gradio's queue can carry."""

_REFILL = "window.suremed?.refill();"  # A panel in a tab is mounted late, and must catch up.


def _moment(value: datetime.datetime | None) -> str:
    """An event is shown in the server's zone, and a study's time as the scanner wrote it."""
    if value and value.tzinfo:
        return f"{day(value.astimezone())} {value.astimezone():%H:%M %Z}"
    return f"{day(value)} {value:%H:%M}" if value and value.time() != datetime.time() else day(value)


def _percent(share: float) -> str:
    """Rounding must not turn a probability into a certainty."""
    return "<1%" if share < 0.005 else ">99%" if share >= 0.995 else f"{share:.0%}"


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {"day": day, "moment": _moment, "percent": _percent}
_TEMPLATES.globals |= {"links": links, "told_apart": told_apart}


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values).strip()


def html(markup: str = "", **options: Any) -> gr.HTML:
    """A gr.HTML with none of Gradio's prose styles, and no script unless one is given."""
    return gr.HTML(markup, apply_default_css=False, **{"js_on_load": None} | options)


def panel(name: str, **options: Any) -> gr.HTML:
    """A place that the page's script fills with a part of the open study."""
    return html(render("panel", name=name), js_on_load=_REFILL, **options)


def patient_bar(heading: bool = False) -> None:
    """Whose study is open, or what to do when none is. `heading` adds the report's first three lines."""
    html(render("patient_bar", heading=heading), js_on_load=_REFILL)
    html(render("no_study"))


def relaying(*events: str) -> str:
    """A gr.HTML script: a click on a `data-event` button fires that event, with the button's data.

    One with `data-ask` asks that question first. One with `data-once` takes a double click as one.
    """
    return f"""element.addEventListener("click", ({{ target: {{ dataset }}, detail }}) => {{
        if (detail > 1 && "once" in dataset) return;
        const wanted = {list(events)}.includes(dataset.event) && (!dataset.ask || confirm(dataset.ask));
        if (wanted) trigger(dataset.event, {{ ...dataset }});
    }});"""


def command_button(label: str, command: str, **options: Any) -> gr.Button:
    """A button that runs one of the commands in static/app.js."""
    button = gr.Button(label, size="md", min_width=0, **options)
    button.click(None, js=f"() => {{ suremed.run('{command}'); }}")
    return button
