"""The public home of `check_report`."""

from suremed.language.checks import check_report

__all__ = ["check_report"]
