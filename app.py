"""Build and launch the web app. This is the entry point on Hugging Face Spaces."""

from ui.web.run import launch

if __name__ == "__main__":
    launch()
