"""From files to report text."""
