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


def feedback_url(where: FeedbackFilter, format: str) -> str:
    """The feedback log without identifiers, as a download in `csv` or `jsonl`."""
    query = urlencode({name: value for name, value in asdict(where).items() if value})
    return f"/exports/feedback.{format}?{query}"
