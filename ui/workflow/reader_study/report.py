"""A reader study's results as HTML that needs no other file. It names no patient and quotes no report."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from suremed.metrics.crossed import LEAST_CASES, LEAST_READERS, Figure
from suremed.metrics.reader_study import Measure
from ui.workflow.drawing import DARK, LIGHT, Mark, Panel, address_of, drawn, interval_chart
from ui.workflow.reader_study.service import Analysis

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def report(analysis: Analysis, *, export: str = "") -> str:
    """With the address at which to `export` it, it is a part for the app's own dark page."""
    whole_page = not export

    def picture(measures: Sequence[Measure]) -> str:
        names, panels = [arm.label for arm in measures[0].by_arm], [_panel(measure) for measure in measures]
        return address_of(drawn(partial(interval_chart, names, panels, (), LIGHT if whole_page else DARK)))

    template = _TEMPLATES.get_template("page.html" if whole_page else "results.html")
    least = {"least_readers": LEAST_READERS, "least_cases": LEAST_CASES}
    return template.render(**vars(analysis), **least, export=export, picture=picture, worded=worded)


def worded(figure: Figure, form: str) -> str:
    """`form` is a format specification."""
    if figure.value is None:
        return "no data"
    interval = " to ".join(format(end, form) for end in figure.interval or ())
    return f"{figure.value:{form}} ({interval or 'too few'})"


def _panel(measure: Measure) -> Panel:
    form, figures = ".0%" if measure.is_share else ".1f", measure.by_arm.values()
    ends = (each.interval[1] if each.interval else each.value or 0 for each in figures)
    marks = [[Mark(each.value, each.interval, worded(each, form))] for each in figures]
    return Panel(measure.name, marks, 1 if measure.is_share else max(ends))
