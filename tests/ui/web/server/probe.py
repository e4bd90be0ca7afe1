"""Pages that do nothing but exercise the server. Run as a module, they stand in for `suremed serve`."""

import json
import logging
import secrets
import threading
import warnings
from unittest import mock

import gradio as gr

from ui.web.server.callers import caller
from ui.web.server.uploads import uploaded

PASSWORD = "correct horse battery"


def _who(request: gr.Request):
    reader = caller(request)
    return f"{reader.name}/{reader.owner}"


def _read(files):
    with uploaded(files) as paths:
        return "; ".join(f"{path.name}={path.read_text()}" for path in paths)


def _raise(text):
    raise ValueError(text)


def _leak(text):
    """Hand the text to stderr in every way that a library might."""
    warnings.warn(text, stacklevel=1)
    logging.getLogger("some.library").error("cannot read %s", text)
    thread = threading.Thread(target=_raise, args=[text])
    thread.start()
    thread.join()
    try:
        _raise(text)
    except ValueError as error:
        raise KeyError(text) from error


def build_pages(_workspace):
    with gr.Blocks() as pages:
        files, text = gr.File(file_count="multiple"), gr.Textbox(label="Answer")
        pages.load(_who, None, text, api_name="who")
        files.upload(_read, files, text, api_name="read")
        text.submit(_leak, text, None, api_name="leak")
    return pages


def call(client, name, *data):
    """Run an event through the queue, as a page does. Returns its output, or None if it failed."""
    session = secrets.token_hex(5)
    body = {"fn_index": ["who", "read", "leak"].index(name), "data": data, "session_hash": session}
    client.post("/gradio_api/queue/join", json=body).raise_for_status()
    stream = client.get("/gradio_api/queue/data", params={"session_hash": session}).text
    messages = [json.loads(line.removeprefix("data: ")) for line in stream.splitlines() if line]
    done = next(message for message in messages if message["msg"] == "process_completed")
    return done["output"]["data"][0] if done["success"] else None


def file_value(*paths):
    return [{"path": str(path), "meta": {"_type": "gradio.FileData"}} for path in paths]


def upload(client, *files, **params):
    """Send (name, bytes) pairs, and return where the server put them."""
    response = client.post("/gradio_api/upload", files=[("files", file) for file in files], params=params)
    return response.raise_for_status().json()


def log_in(client, name="ada", password=PASSWORD):
    return client.post("/login", data={"name": name, "password": password})


if __name__ == "__main__":
    from tests.fakes import FakePipeline
    from ui.web.run import launch

    with (
        mock.patch("ui.web.application.build_pages", build_pages),
        mock.patch("ui.workflow.shared_pipeline.SharedPipeline._load_bundle", return_value=FakePipeline()),
    ):
        launch()
