"""The reader's own macros."""

from typing import Any

import gradio as gr

from suremed.composing.shorthand import WORDS
from suremed.domain.errors import SuremedError
from ui.web.bridge import Bridge, Reply
from ui.web.markup import QUIET, html, relaying, render
from ui.web.server.callers import caller
from ui.workflow.access import Reader
from ui.workflow.macros import STARTERS
from ui.workflow.workspace import Workspace

_ASK_FIRST = "async (name, text) => [(await suremed.macros.mayWrite(name)) ? name : null, text]"


class MacroPanel:
    def __init__(self, workspace: Workspace, tab: gr.Tab, bridge: Bridge) -> None:
        self._macros = workspace.macros
        listed = html(js_on_load=relaying("delete", "edit"))
        with gr.Row(elem_id="macro-form", elem_classes="controls"):
            name = gr.Textbox(label="Macro name", placeholder="Name", container=False, scale=1, min_width=70)
            text = gr.Textbox(label="Macro text", placeholder="Text", container=False, scale=3, max_lines=6)
            add = gr.Button("Save macro", size="md", min_width=0)
        bridge.offer(self.macros)
        listed.change(None, js="() => { suremed.macros.load(); }")
        tab.select(self._list, outputs=listed, **QUIET)
        gr.on([add.click, text.submit], self._add, [name, text], [listed, name, text], js=_ASK_FIRST, **QUIET)
        listed.edit(self._load, outputs=[name, text], **QUIET)
        listed.delete(self._remove, outputs=listed, **QUIET)

    def macros(self, reader: Reader) -> Reply:
        return {"macros": STARTERS | self._macros.all(reader), "words": WORDS}

    def _list(self, request: gr.Request, error: SuremedError | None = None) -> str:
        own = self._macros.all(caller(request))
        return render("macros", macros=STARTERS | own, own=own, error=error)

    def _load(self, event: gr.EventData, request: gr.Request) -> tuple[str, str]:
        return event.name, (STARTERS | self._macros.all(caller(request))).get(event.name, "")

    def _add(self, name: str | None, text: str, request: gr.Request) -> tuple[str, Any, Any]:
        """`name` is None where the reader chose to keep the old macro."""
        if name is None:
            return self._list(request), gr.skip(), gr.skip()
        try:
            self._macros.put(caller(request), name.strip().removeprefix("."), text)
        except SuremedError as error:
            return self._list(request, error), gr.skip(), gr.skip()
        return self._list(request), "", ""

    def _remove(self, event: gr.EventData, request: gr.Request) -> str:
        self._macros.remove(caller(request), event.name)
        return self._list(request)
