"""The values that every other folder speaks in. They have no logic beyond validation."""
