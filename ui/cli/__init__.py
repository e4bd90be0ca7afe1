"""The `suremed` command."""
