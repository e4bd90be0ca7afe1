"""Use cases that join the library and storage."""
