"""Other people's models as drafters. Each is named `KIND:SOURCE`, and `_KINDS` lists the kinds."""

from collections.abc import Callable, Sequence

from suremed.domain.errors import InputError
from suremed.drafting.drafter import OWN_DRAFTERS, Drafter
from suremed.drafting.other.file import FileDrafter
from suremed.drafting.other.local import TransformersDrafter
from suremed.drafting.other.server import ServerDrafter

_KINDS: dict[str, Callable[[str], Drafter]] = {
    "hf": TransformersDrafter,
    "openai": ServerDrafter,
    "file": FileDrafter,
}


def named_drafters(names: Sequence[str | Drafter]) -> list[str | Drafter]:
    """Build each that is another's model. A wrong name is refused at once, but nothing is loaded yet."""
    return [_built(name) if isinstance(name, str) and name not in OWN_DRAFTERS else name for name in names]


def _built(name: str) -> Drafter:
    kind, _, source = name.partition(":")
    if kind not in _KINDS or not source.strip():
        forms = ", ".join(OWN_DRAFTERS) + ", hf:NAME_OR_FOLDER, openai:MODEL@URL or file:DRAFTS.jsonl"
        raise InputError(name, f"no such drafter; use {forms}")
    return _KINDS[kind](source)
