"""The public home of `label_report`."""

from suremed.language.labeller import label_report

__all__ = ["label_report"]
