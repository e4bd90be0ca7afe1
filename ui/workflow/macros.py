"""Each reader's own named pieces of text: abbreviations, sentences and, as `normal`, their template."""

from sqlalchemy import select

from storage import tables
from suremed.composing.template import STARTER
from ui.workflow.access import Access, Reader, Scope
from ui.workflow.text import required

TEMPLATE = "normal"
STARTERS = {
    TEMPLATE: STARTER,
    "ct": "Chest CT is recommended for further evaluation.",
    "fu": "A follow-up radiograph in [6 to 8 weeks] is recommended to confirm resolution.",
    "ett": "The tip of the endotracheal tube is [distance] above the carina.",
    "line": "A [side] central venous catheter has its tip in the [place].",
    "limited": "The study is limited by [reason].",
}
"""Every reader has these. One that a reader saves under the same name takes its place."""


def macros_of(scope: Scope) -> dict[str, str]:
    """The reader's own, without the starters."""
    query = select(tables.Macro).filter_by(owner=scope.reader.owner, reader=scope.reader.name)
    return dict(sorted((macro.name, macro.text) for macro in scope.session.scalars(query)))


def template_of(scope: Scope) -> str:
    return macros_of(scope).get(TEMPLATE, STARTER)


class Macros:
    def __init__(self, access: Access) -> None:
        self._access = access

    def all(self, reader: Reader) -> dict[str, str]:
        with self._access.read(reader) as scope:
            return macros_of(scope)

    def put(self, reader: Reader, name: str, text: str) -> None:
        """Names are one whatever their case, as they are when typed."""
        name, text = required(" ".join(name.split()), "macro name", 60), required(text, "macro text")
        name = next((n for n in (*self.all(reader), *STARTERS) if n.casefold() == name.casefold()), name)
        with self._access.write(reader) as scope:
            scope.session.merge(tables.Macro(owner=reader.owner, reader=reader.name, name=name, text=text))

    def remove(self, reader: Reader, name: str) -> None:
        with self._access.write(reader) as scope:
            if macro := scope.session.get(tables.Macro, (reader.owner, reader.name, name.strip())):
                scope.session.delete(macro)
