"""The drafters, and the check that every draft goes through."""
