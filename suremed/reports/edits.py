"""The public home of `sentence_edits`."""

from suremed.language.edits import sentence_edits

__all__ = ["sentence_edits"]
