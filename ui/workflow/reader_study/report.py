"""A reader study's results as HTML that needs no other file. It names no patient and quotes no report."""

import base64
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import PercentFormatter

from suremed.metrics.crossed import LEAST_CASES, LEAST_READERS, Figure
from suremed.metrics.reader_study import Measure
from ui.workflow.drawing import DARK, LIGHT, Palette, drawn
from ui.workflow.reader_study.service import Analysis

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def report(analysis: Analysis, *, whole_page: bool = True) -> str:
    """Without `whole_page`, it is a part for the app's own dark page."""

    def picture(measures: Sequence[Measure]) -> str:
        svg = drawn(partial(_draw, measures, LIGHT if whole_page else DARK))
        return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"

    template = _TEMPLATES.get_template("page.html" if whole_page else "results.html")
    least = {"least_readers": LEAST_READERS, "least_cases": LEAST_CASES}
    return template.render(**vars(analysis), **least, picture=picture, worded=worded)


def worded(figure: Figure, form: str) -> str:
    """`form` is a format specification."""
    if figure.value is None:
        return "no data"
    interval = " to ".join(format(end, form) for end in figure.interval or ())
    return f"{figure.value:{form}} ({interval or 'too little data for an interval'})"


def _draw(measures: Sequence[Measure], palette: Palette) -> Canvas:
    """A panel for each measure, with each arm's value and interval."""
    arms = list(measures[0].by_arm)
    canvas = Canvas(figsize=(11, 0.9 + 0.4 * len(arms)), facecolor=palette.paper, layout="constrained")
    for axes, measure in zip(canvas.subplots(1, len(measures), sharey=True), measures, strict=True):
        for row, figure in enumerate(measure.by_arm.values()):
            if figure.interval:
                axes.plot(figure.interval, [row, row], color=palette.bar, linewidth=5)
            if figure.value is not None:
                axes.plot(figure.value, row, "o", color=palette.ink, clip_on=False)
        axes.set(
            facecolor=palette.track, ylim=(len(arms) - 0.5, -0.5), xlim=(0, 1 if measure.is_share else None)
        )
        axes.set_title(measure.name, color=palette.ink)
        axes.set_yticks(range(len(arms)), [arm.label for arm in arms])
        axes.tick_params(colors=palette.ink, labelsize=11, left=False)
        axes.spines[:].set_visible(False)
        if measure.is_share:
            axes.xaxis.set_major_formatter(PercentFormatter(1))
    return canvas
