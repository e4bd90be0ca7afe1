"""Editing a report by its observations. The text is the only state, and no model runs here."""
