"""What a chip, a key or a few letters do to a report. Each is made of span edits, and no model runs here."""

from suremed.composing.replaying import Replayed, replay

__all__ = ["Replayed", "replay"]
