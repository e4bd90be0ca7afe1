"""The HTTP server around the pages: who is calling, what they may reach, and the API."""
