"""How the page's scripts call Python.

Gradio writes an event's outputs to the page whenever they arrive, even if the reader has opened
another patient since. So whatever concerns the open study is returned to the script that asked
for it, which shows it only if that study is still open (static/room.js).
"""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any

import gradio as gr
from pydantic import ValidationError, validate_call
from pydantic_core import to_jsonable_python
from starlette.responses import Response

from suremed.domain.errors import SuremedError, describe
from ui.web.markup import html
from ui.web.server.callers import caller
from ui.workflow.access import Reader
from ui.workflow.errors import AlreadySigned, Conflict

Reply = dict[str, Any]
Answer = Callable[[Reader, int], Reply]

# Gradio offers an event as a method only if the script names it. The address is whole because Chromium
# resolves a bare path against whichever server first gave this tab the script.
_START = """
const events = ["draft_wanted"];
import(`${location.origin}/suremed/static/app.js`)
  .then((app) => app.start({ server, trigger, watch, props }));
"""


class Bridge:
    """`component` carries the calls, and is the output to which drafts are streamed."""

    def __init__(self) -> None:
        self._actions: dict[str, Callable[..., Reply]] = {}

        def call(message: dict[str, Any], request: gr.Request) -> Response:
            """Encoded here, since FastAPI would walk every heat map while all other requests wait."""
            return Response(
                json.dumps(self._answer(message, request), default=to_jsonable_python),
                media_type="application/json",
            )

        self.component = html(html_template="", js_on_load=_START, server_functions=[call], elem_id="bridge")

    def offer(self, *actions: Callable[..., Reply]) -> None:
        """Let the scripts call each of these by name. It gets the reader, then checked keywords."""
        self._actions |= {action.__name__: validate_call(action) for action in actions}

    def offer_changes(self, answer: Answer | None = None, **use_cases: Callable[..., object]) -> None:
        """The same for use cases that change a study. The script gets `answer` on it, or else nothing."""
        self._actions |= {name: validate_call(_answered(each, answer)) for name, each in use_cases.items()}

    def _answer(self, message: dict[str, Any], request: gr.Request) -> Reply:
        args = {"study_id" if name == "study" else name: value for name, value in message["args"].items()}
        try:
            return self._actions[message["name"]](caller(request), **args)
        except Conflict as conflict:
            return {"error": str(conflict), "theirs": vars(conflict.theirs) | {"saved_at": None}}
        except AlreadySigned as error:
            return {"error": str(error), "signed": True}
        except SuremedError as error:
            return {"error": str(error)}
        except ValidationError as error:
            return {"error": describe(error)}


def _answered(use_case: Callable[..., object], answer: Answer | None) -> Callable[..., Reply]:
    @wraps(use_case)  # whose signature is the one that is checked
    def action(reader: Reader, study_id: int, **args: Any) -> Reply:
        use_case(reader, study_id, **args)
        return answer(reader, study_id) if answer else {}

    return action
