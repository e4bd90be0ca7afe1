"""`openai:MODEL@URL`: a server with OpenAI's chat completions API, such as vLLM, llama.cpp or Ollama."""

import base64
import io
import ipaddress
import os
import re
from typing import Any
from urllib.parse import urlsplit

import requests
from PIL import Image

from suremed.domain.errors import InputError
from suremed.drafting.drafter import Brief, Draft, DrafterError
from suremed.drafting.other import chat
from suremed.privacy.redaction import Redactor

KEY_VARIABLE, CONSENT_VARIABLE = "SUREMED_DRAFTER_KEY", "SUREMED_SEND_PATIENT_IMAGES_TO"
_SOURCE = re.compile(r"(?P<model>\S+)@(?P<url>https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d+)?(?:/[^\s?#@]*)?)")
_SECONDS = (10, 600)
"""To connect, and to answer."""


class ServerDrafter:
    """It is sent pixels and clinical words. Names, numbers and dates are taken out of the text first."""

    def __init__(self, source: str) -> None:
        if not (parts := _SOURCE.fullmatch(source)):  # the message must not repeat a password
            example = "openai:MODEL@http://127.0.0.1:8000/v1"
            raise InputError("openai drafter", f"write it as {example}, with any key in {KEY_VARIABLE}")
        self.name, self._model = f"openai:{source}", parts["model"]
        url = urlsplit(parts["url"])
        host, path = url.hostname or "", url.path.rstrip("/").removesuffix("/chat/completions")
        if not _is_this_machine(host) and host not in re.split(
            r"[,\s]+", os.environ.get(CONSENT_VARIABLE, "").lower()
        ):
            raise InputError(
                self.name,
                f"this would send patients' images and report text to another machine. "
                f"To allow that, set {CONSENT_VARIABLE}={host}",
            )
        self._url = url._replace(path=f"{path or '/v1'}/chat/completions").geturl()

    def draft(self, brief: Brief) -> Draft:
        headers = [image.header for image, _ in brief.images]
        redact = Redactor(header.patient_name for header in headers)
        numbers = [*brief.ids, *(header.patient_id for header in headers)]
        content = [{"type": "image_url", "image_url": {"url": _data_url(p)}} for p in chat.pictures(brief)]
        content.append({"type": "text", "text": chat.request(brief, lambda text: redact(text, numbers))})
        messages = [{"role": "user", "content": content}]
        response = self._post(
            {"model": self._model, "messages": messages, "temperature": 0, "max_tokens": chat.MAX_TOKENS}
        )
        try:
            choice = response.json()["choices"][0]
            return chat.draft_in(choice["message"]["content"] or "", choice.get("finish_reason") == "length")
        except (ValueError, LookupError, TypeError) as error:
            raise DrafterError("the server's answer is no chat completion") from error

    def _post(self, body: dict[str, Any]) -> requests.Response:
        """Straight to the named server: no proxy is used, and no redirect is followed."""
        key = os.environ.get(KEY_VARIABLE, "").strip()
        with requests.Session() as session:
            session.trust_env = False
            try:
                response = session.post(
                    self._url,
                    json=body,
                    headers={"Authorization": f"Bearer {key}"} if key else {},
                    timeout=_SECONDS,
                    allow_redirects=False,
                    verify=os.environ.get("REQUESTS_CA_BUNDLE") or True,
                )
            except requests.ReadTimeout:
                raise DrafterError(f"the server did not answer in {_SECONDS[1]} seconds") from None
            except requests.RequestException as error:
                raise DrafterError(f"the server cannot be reached ({type(error).__name__})") from None
        if response.status_code in (401, 403):
            raise DrafterError(f"the server refused the key; check {KEY_VARIABLE}")
        if response.status_code != 200:
            said = " ".join((response.text.replace(key, "") if key else response.text).split())[:200]
            raise DrafterError(f"the server answered {response.status_code} {said}".strip())
        return response


def _is_this_machine(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _data_url(picture: Image.Image) -> str:
    picture.save(png := io.BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
