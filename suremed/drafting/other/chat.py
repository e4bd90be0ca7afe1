"""Asking a chat model for a report, and finding the report in its answer."""

import re
from collections.abc import Callable

import numpy as np
from PIL import Image

from suremed.drafting.drafter import Brief, Draft, DrafterError
from suremed.language.sections import SectionKind, reporting_sections

MAX_TOKENS = 400
_LONGEST_SIDE = 1024
_MARKUP = re.compile(
    r"<think>.*?(?:</think>|\Z)|^```\w*|\*+|^[ \t]*(?:#+|[-•])[ \t]+", re.MULTILINE | re.DOTALL
)
_REFUSAL = re.compile(
    r"\W*(?:sorry|unfortunately|as an? (?:ai|language)|I(?:['’]m| am) (?:sorry|unable|not )"
    r"|I (?:can(?:not|['’]t)|apologi[sz]e|won['’]t|do(?: not|n['’]t) have))",
    re.IGNORECASE,
)


def pictures(brief: Brief) -> list[Image.Image]:
    """The views as 8-bit pictures, with nothing of their files' headers."""
    images = [Image.fromarray((image.pixels >> 8).astype(np.uint8)) for image, _ in brief.images]
    for image in images:
        image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE), Image.Resampling.LANCZOS)
    return [image.convert("RGB") for image in images]


def request(brief: Brief, redact: Callable[[str], str] = str) -> str:
    """The words that follow the pictures. `redact` is applied to all of the patient's text."""
    lines = [f"These chest radiographs are, in order: {', '.join(view for _, view in brief.images)}."]
    if brief.indication.strip():
        lines.append(f"Indication: {redact(brief.indication)}")
    if evidence := list(dict.fromkeys(redact(sentence.text) for sentence in brief.evidence)):
        lines.append(f"Earlier reports said: {' '.join(evidence)}")
    lines.append("Write the radiology report in plain sentences, under the headings FINDINGS and IMPRESSION.")
    return "\n".join(lines)


def draft_in(answer: str, cut_off: bool) -> Draft:
    """The answer's Findings and Impression, word for word but without Markdown."""
    text = _MARKUP.sub("", answer).strip()
    sections = [
        (s.kind is SectionKind.IMPRESSION, text[s.start : s.end].strip()) for s in reporting_sections(text)
    ]
    findings, impression = (
        "\n".join(body for last, body in sections if last is wanted) for wanted in (False, True)
    )
    if not (findings or impression):
        raise DrafterError("its answer holds no report")
    if _REFUSAL.match(findings or impression):
        raise DrafterError(f"it declined, saying: {' '.join(text.split())[:200]}")
    warning = f"The draft stops at the limit of {MAX_TOKENS} tokens, so its end is missing."
    return Draft(findings, impression, (warning,) if cut_off else ())
