"""From estimates and evidence to the Findings and the Impression."""
