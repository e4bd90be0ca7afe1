"""The Gradio app and the HTTP API."""
