"""The dark theme and the style sheets, as Gradio takes them at launch."""

from pathlib import Path
from typing import Any

import gradio as gr

STATIC = Path(__file__).parent / "static"
"""Scripts, styles and the icon. The server offers this folder at /suremed/static."""

_STYLES = ("base", "worklist", "read", "analysis")
_COLOURS = {
    "body_background_fill": "var(--room)",
    "body_text_color": "var(--text)",
    "body_text_color_subdued": "var(--quiet)",
    "background_fill_primary": "var(--panel)",
    "background_fill_secondary": "var(--raised)",
    "block_background_fill": "var(--panel)",
    "block_title_text_color": "var(--quiet)",
    "border_color_primary": "var(--line)",
    "input_background_fill": "var(--room)",
    "input_border_color_focus": "var(--accent)",
    "input_placeholder_color": "#75818f",
    "slider_color": "var(--accent)",
    "checkbox_label_background_fill": "var(--raised)",
    "checkbox_label_background_fill_selected": "#1b3550",
    "checkbox_label_border_color_selected": "var(--accent)",
    "button_primary_background_fill": "#2468a8",
    "button_primary_background_fill_hover": "#2d7bc4",
    "button_secondary_background_fill": "var(--line)",
    "button_secondary_background_fill_hover": "#37424f",
}


def launch_options() -> dict[str, Any]:
    """Keyword arguments for `gr.mount_gradio_app`.

    The styles are linked and not passed as `css`, which Gradio would rewrite and scope.
    """
    links = (f'<link rel="stylesheet" href="/suremed/static/styles/{name}.css">' for name in _STYLES)
    return {
        "theme": _theme(),
        "head": "".join(links),
        "footer_links": [],
        "favicon_path": STATIC / "icon.svg",
    }


def _theme() -> gr.themes.Base:
    """A reading room is dark whatever the browser prefers, so both variants get the dark colours."""
    fonts = [gr.themes.LocalFont("IBM Plex Sans", weights=(400, 700)), "system-ui", "sans-serif"]
    theme = gr.themes.Base(primary_hue="blue", neutral_hue="slate", radius_size="sm", font=fonts)
    theme.set(input_border_width="1px", checkbox_label_border_width="1px", color_accent="var(--accent)")
    theme.set(**{f"{name}_dark": colour for name, colour in _COLOURS.items()})
    dark = {name: value for name, value in vars(theme).items() if name.endswith("_dark") and value}
    return theme.set(**{name.removesuffix("_dark"): value for name, value in dark.items()})
