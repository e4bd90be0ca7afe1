"""The list of observations, and the chips of each."""

from typing import NamedTuple

from suremed.composing.sheet import Page, Row, Sheet
from suremed.language.wording import grade, write
from suremed.observation import Bone, Change, Concept, Device, Presence, Severity, Zone
from suremed.vocabulary import Side
from ui.web.markup import render

_SIDES = {Side.RIGHT: "right", Side.LEFT: "left", Side.BILATERAL: "both"}
_ZONES = (Zone.LOWER, Zone.MIDDLE, Zone.UPPER, Zone.APICAL, Zone.PERIHILAR)
_KINDS: dict[Concept, tuple[str, ...]] = {
    Concept.SUPPORT_DEVICES: tuple(Device),
    Concept.FRACTURE: tuple(Bone),
}


class Chip(NamedTuple):
    field: str
    name: str
    keys: str
    value: str
    options: dict[str, str]
    """Labels by value. A chip with none takes a number."""


def render_rows(sheet: Sheet, page: Page) -> str:
    result = sheet.result
    return render(
        "rows",
        rows=sheet.rows(page),
        unbacked=sheet.unbacked(page),
        estimates={estimate.concept: estimate for estimate in result.estimates} if result else {},
        judged=bool(result and result.estimates),
        compares=sheet.has_priors,
        chips=chips,
        write=write,
    )


def chips(row: Row, compares: bool) -> list[Chip]:
    """Those that the row's concept has. A prior's row has buttons of its own for the change."""
    o = row.observation
    if o is None:
        return []
    zone = " and ".join(o.zones)
    size = f"{o.detail:g}" if isinstance(o.detail, float) else ""
    kinds = {kind: kind for kind in _KINDS.get(o.concept, ())}
    grades = {s.value: grade(o.concept, s) for s in Severity} if "severity" in o.concept.fields else {}
    fields = [
        Chip("side", "side", "R, L, O", o.side or "", {side.value: label for side, label in _SIDES.items()}),
        Chip("zones", "zone", "Z", zone, {each: each for each in filter(None, (*_ZONES, zone))}),
        Chip("severity", "degree", "1 to 4", o.severity or "", grades),
        Chip("detail", "kind", "K", size or str(o.detail or ""), kinds),
    ]
    shown = [chip for chip in fields if chip.field in o.concept.fields]
    if not row.prior and (compares or o.change):
        shown.append(Chip("change", "change", "N, U, B, W, G", o.change or "", {c: c for c in Change}))
    if o.status is Presence.POSSIBLE and row.passage:
        options = {Presence.POSSIBLE.value: "possible", Presence.PRESENT.value: "certain"}
        shown.append(Chip("status", "certainty", "P", o.status, options))
    return shown
