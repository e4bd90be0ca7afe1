"""The contextual evidence filter and its scorer."""
