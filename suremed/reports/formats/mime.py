"""A page saved as one file (MHTML), or an e-mail."""

import email.policy

from suremed.domain.case import Prior
from suremed.reports.formats.assembling import assembled, attachment
from suremed.reports.formats.choosing import read_text


def read(data: bytes, name: str) -> Prior:
    message = email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf"), policy=email.policy.default)
    body = message.get_body(("html", "plain"))
    parts = [read_text(body.get_content(), name)] if body else []
    files = (part for part in message.walk() if part.is_attachment())
    parts += [attachment(bytes(part.get_payload(decode=True) or b""), name) for part in files]
    return assembled(Prior(""), parts, name)
