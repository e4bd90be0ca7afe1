"""One module for each file format. Its `read(data, name)` gives a `Prior` with the visible text."""
