"""The addresses that pages link to. `files.py` answers them."""

from dataclasses import asdict
from urllib.parse import urlencode

from ui.workflow.values import FeedbackFilter

LOGIN = "/login"


def image_url(study_id: int, index: int) -> str:
    """Little-endian uint16 pixels, row by row; the headers X-Rows and X-Columns give the shape."""
    return f"/images/{study_id}/{index}"


def export_url(study_id: int, format: str) -> str:
    """A signed report, as a download."""
    return f"/exports/{study_id}/{format}"


def feedback_url(where: FeedbackFilter, format: str, **options: str) -> str:
    """The feedback log as a download. The options are `per` and `identifiers`."""
    query = urlencode({name: value for name, value in (asdict(where) | options).items() if value}, doseq=True)
    return f"/exports/feedback.{format}?{query}"


def reader_study_url(number: int, standard: str) -> str:
    """A reader study's report, as a download."""
    return f"/exports/reader-study-{number}.html?standard={standard}"
