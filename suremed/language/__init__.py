"""Text to observations and back. The only home of lexicons and wording rules."""
