"""Use cases, and the web pages and commands that call them."""
