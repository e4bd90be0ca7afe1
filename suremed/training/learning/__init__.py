"""Learning from a site's signed reports."""
