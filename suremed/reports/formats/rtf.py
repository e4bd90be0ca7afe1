"""RTF. The library reads the text, after hidden runs are taken out and page margins and boxes brought in."""

import itertools
import re
from typing import NamedTuple

from striprtf.striprtf import rtf_to_text

from suremed.domain.case import Prior
from suremed.domain.errors import InputError
from suremed.files.decoding import decode
from suremed.reports import limits
from suremed.reports.layout import margins, table

_TOKEN = re.compile(r"\\(?P<word>[a-z]+)(?P<number>-?\d+)? ?|\\'..|\\.|[{}]|[^\\{}]+", re.S)
_BINARY = re.compile(rb"\\bin(\d{1,9}) ?")
_NOT_TEXT = frozenset("pict objdata fonttbl stylesheet info".split())
_HIDING = frozenset("v deleted strike striked".split())
_VISIBLE = frozenset("u tab bullet emdash endash lquote rquote ldblquote rdblquote".split())
_PLACES = {
    **dict.fromkeys("header headerl headerr headerf footer footerl footerr footerf".split(), "margins"),
    **dict.fromkeys(("shptxt", "footnote"), "boxes"),
}
_CELL, _ROW, _LINE_IN_CELL = "\ue000", "\ue001", "\ue002"
_BREAKS = {"cell": _CELL, "nestcell": _LINE_IN_CELL, "row": f"{_ROW}\\par "}


class _State(NamedTuple):
    place: str = "body"
    hiding: frozenset[str] = frozenset()
    in_table: bool = False
    is_text: bool = True
    """False within a picture or other data, which the library would go through letter by letter."""


def read(data: bytes, name: str) -> Prior:
    data = _without_binary(data).rstrip(b"\0")
    limits.TAGS.check(data.count(b"\\") + data.count(b"{"))
    declared = re.search(rb"\\ansicpg(125\d)", data)
    source = decode(data, name, f"cp{int(declared[1]) if declared else 1252}")
    page = "".join(re.findall(r"\\ansicpg\d+", source)[:1])
    texts = {
        place: _with_tables(
            rtf_to_text(rtf if place == "body" else f"{{\\rtf1{page} {rtf}}}", errors="replace")
        )
        for place, rtf in _visible(source, name).items()
    }
    return Prior("\n\n".join([margins([texts["margins"]]), texts["body"], texts["boxes"]]))


def _without_binary(data: bytes) -> bytes:
    """A picture may follow "\\binN" as N raw bytes."""
    kept, at = [], 0
    while found := _BINARY.search(data, at):
        kept.append(data[at : found.start()])
        at = found.end() + int(found[1])
    return b"".join([*kept, data[at:]])


def _visible(source: str, name: str) -> dict[str, str]:
    kept: dict[str, list[str]] = {"body": [], "margins": [], "boxes": []}
    states, characters = [_State()], 0
    for token in _TOKEN.finditer(source):
        text, word, state = token[0], token["word"], states[-1]
        if text == "{":
            states.append(state)
        elif text == "}" and len(states) > 1:
            states.pop()
            if states[-1].place != state.place:
                kept[state.place].append("\\par ")
                state = states[-1]
        elif word in _PLACES:
            states[-1], text = _State(_PLACES[word]), ""
        elif word in _NOT_TEXT or text == "\\*":
            states[-1] = state._replace(is_text=False)
        elif word in _HIDING or word == "plain":
            others = frozenset() if word == "plain" else state.hiding - {word}
            on = {word} & _HIDING if token["number"] != "0" else set()
            states[-1] = state._replace(hiding=others | on)
        elif word in ("pard", "intbl", "row"):
            states[-1], text = state._replace(in_table=word == "intbl"), _BREAKS.get(word, text)
        elif word in _BREAKS or (word in ("par", "line") and state.in_table):
            text = _BREAKS.get(word, _LINE_IN_CELL)
        elif state.hiding and (word in _VISIBLE or not word):
            text = ""
        elif not text.startswith("\\"):
            text = text if state.is_text else ""
            characters += len(text) - text.count("\n") - text.count("\r")
            limits.CHARACTERS.check(characters)
        kept[state.place].append(f"{text.rstrip()} " if word and text.startswith("\\") else text)
    if len(states) > 1:
        raise InputError(name, "the RTF is cut off")
    return {place: "".join(pieces) for place, pieces in kept.items()}


def _with_tables(text: str) -> str:
    blocks = []
    for in_table, lines in itertools.groupby(text.split("\n"), key=lambda line: _CELL in line):
        rows = [line.replace(_ROW, "").replace(_LINE_IN_CELL, "\n") for line in lines]
        blocks.append(table([row.split(_CELL)[:-1] for row in rows]) if in_table else "\n".join(rows))
    return "\n".join(blocks)
