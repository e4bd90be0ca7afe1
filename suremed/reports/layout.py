"""Tables, forms and page margins, as lines that say the same when they are read one at a time."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from suremed.language.reading import concepts_in, read
from suremed.language.sections import kind_of_heading

Row = Sequence[str]

_TICKED = r"\[ ?[xX✓✔√*] ?\]|\([xX✓✔•*]\)|[☑☒⊠✅◉]"
_UNTICKED = r"\[[ _]{0,3}\]|\( {1,2}\)|[☐□❏❑⬜◯]"
_BOX = re.compile(rf"({_TICKED}|{_UNTICKED})")
_MARK = re.compile(rf"{_TICKED}|[xX✓✔√•+]|yes", re.I)
_NOTHING = re.compile(rf"[-–—]*|{_UNTICKED}")
_SIDE = re.compile(r"(?:(r|rt|right)|(l|lt|left))\.?(?: (?:side|lung|chest|hemithorax))?", re.I)
_EARLIER = re.compile(r"(?:prior|previous|last|earlier|comparison)\b", re.I)
_COLUMN_NAME = re.compile(
    r"(?:findings?|results?|status|items?|structures?|regions?|comments?|notes?|sides?|size|severity|location|"
    r"presen(?:t|ce)\??|current|today|this|now|change|observations?|description|value|answer|yes|no|absent|"
    r"not seen)\b.{0,12}",
    re.I,
)
_ANSWER_COLUMN = re.compile(r"yes|no|present|absent|not seen|possible|uncertain", re.I)
_SEPARATOR = re.compile(r" *[|\t│] *| {2,}")
_RULE = re.compile(r"[\s|+:=_─┼-]*[-=_─]{3,}[\s|+:=_─┼-]*")
_BY_SIDE = re.compile(
    r"(?im)^(.{3,40}):\s*\n((?:[\s•*-]*(?:right|left|r|l)\w{0,2}(?: side)? ?[:–-].*(?:\n|\Z))+)"
)
_LONGEST_LABEL = 45


def tidied(text: str) -> str:
    """Rewrite the tables and tick boxes of plain text, and drop what Markdown strikes out."""
    text = _BY_SIDE.sub(_sided, re.sub(r"~~(?=\w)[^~\n]*~~", "", text))
    return "\n".join(map(_ticked, _with_tables(text.split("\n"))))


def heading(text: str) -> str:
    """A heading's colon keeps its words from being read as a finding."""
    text = text.strip()
    return f"{text}:" if _is_label(text) and not text.endswith((":", "?")) else text


def margins(texts: Iterable[str]) -> str:
    """Page headers and footers, on one line."""
    lines = dict.fromkeys(line.strip() for text in texts for line in text.splitlines() if line.strip())
    return f"Page header: {'  |  '.join(lines)}" if lines else ""


def table(rows: Sequence[Row]) -> str:
    rows = [[cell.strip() for cell in row] for row in rows if any(map(str.strip, row))]
    lines: list[str] = []
    head: Row = ()
    for row, below in itertools.zip_longest(rows, rows[1:], fillvalue=()):
        if len(row) == len(below) and _names_columns(row):
            head = row
        elif len(row) == len(head):
            lines += _under(head, row)
        else:
            lines += _labelled(row)
    return "\n".join(lines)


def _is_label(cell: str) -> bool:
    return 0 < len(cell) <= _LONGEST_LABEL and not re.search(r"[.:\n].|\.$", cell)


def _names_columns(row: Row) -> bool:
    """Columns are named for sides, for answers, for fields such as "MRN", or each for one finding."""
    names = [cell.rstrip(":") for cell in row]
    if len(row) < 2 or not all(_is_label(name) or not name for name in names):
        return False
    if all(map(_is_field, names)):  # a heading beside a finding is a label and its value
        return len({bool(kind_of_heading(name)) for name in names}) == 1 or len(row) > 2
    usual = [bool(_SIDE.fullmatch(n) or _COLUMN_NAME.fullmatch(n) or _EARLIER.match(n)) for n in names]
    return all(usual) or (sum(usual[1:]) >= 1 + (len(row) > 2) and len(row) > 2 and not concepts_in(names[0]))


def _is_field(cell: str) -> bool:
    only_a_finding = any(m.concept and 2 * len(m.noun.of(cell)) > len(cell) for m in read(cell))
    return only_a_finding or bool(kind_of_heading(cell) and not _COLUMN_NAME.fullmatch(cell))


def _under(head: Row, row: Row) -> Iterator[str]:
    if all(_is_field(name.rstrip(":")) for name in head):
        yield from (_answered(name, cell) for name, cell in zip(head, row, strict=True))
        return
    label, answers = row[0].rstrip(":"), []
    for name, cell in zip(head[1:], row[1:], strict=True):
        if side := _SIDE.fullmatch(name):
            yield _answered(f"{'Right' if side[1] else 'Left'} {label.lower()}", cell)
        elif _EARLIER.match(name):
            yield _answered(f"History of {label.lower()}", cell)
        elif _ANSWER_COLUMN.fullmatch(name) and (_MARK.fullmatch(cell) or _NOTHING.fullmatch(cell)):
            answers += [name] if _MARK.fullmatch(cell) else []
        elif not _NOTHING.fullmatch(cell):
            answers.append(cell)
    if answers or not any(_SIDE.fullmatch(name) for name in head):
        yield _answered(label, ", ".join(answers))


def _labelled(row: Row) -> Iterator[str]:
    """A row with no column names: pairs of a label and its value, or a label and several values."""
    label, *values = row
    if _BOX.fullmatch(label):
        yield " ".join(row)
    elif len(row) % 2 == 0 and all(c.endswith(":") or (_is_label(c) and _is_field(c)) for c in row[::2]):
        yield from (_answered(*pair) for pair in zip(row[::2], row[1::2], strict=True))
    elif values and _is_label(label) and not any(re.match(r"[^.\n]{1,30}:", value) for value in values):
        yield _answered(label, ", ".join(value for value in values if not _NOTHING.fullmatch(value)))
    else:
        yield from filter(None, row)


def _answered(label: str, answer: str) -> str:
    label = label.rstrip(":")
    if _NOTHING.fullmatch(answer):
        return f"{label}: not marked" if concepts_in(label) else f"{label}:"
    return f"{label}: {'present' if _MARK.fullmatch(answer) and concepts_in(label) else answer}"


def _with_tables(lines: Sequence[str]) -> Iterator[str]:
    """Lines that are cut by bars or tabs are a table. Wide spaces make one only under column names."""
    for cut, group in itertools.groupby(lines, key=lambda line: len(_cells(line)) > 1 or _is_rule(line)):
        run = list(group)
        rows = [_cells(line) for line in run if not _is_rule(line)]
        barred = len(rows) > 1 and all(re.search(r"\S *[|\t│]", line) or _is_rule(line) for line in run)
        named = any(len(a) == len(b) and _names_columns(a) for a, b in itertools.pairwise(rows))
        if cut and (
            named or (barred and not any(_BOX.search(line) or "Page header:" in line for line in run))
        ):
            yield from table(rows).split("\n")
        else:
            yield from run


def _cells(line: str) -> list[str]:
    return _SEPARATOR.split(line.strip(" ").removeprefix("|").removesuffix("|").strip(" "))


def _is_rule(line: str) -> bool:
    return len(line) < 500 and bool(_RULE.fullmatch(line))


def _ticked(line: str) -> str:
    """Only the ticked choices. A box stands before its words, unless the line ends with one."""
    label, *rest = _BOX.split(line)
    if not rest:
        return line
    boxes, words = rest[::2], rest[1::2]
    if not words[-1].strip(" \t.|"):
        label, colon, first = label.rpartition(":") if label.rstrip()[-1:] != ":" else ("", "", label)
        label, words = label + colon, [first, *words[:-1]]
    chosen = [w.strip(" \t,;/|:") for box, w in zip(boxes, words, strict=True) if re.fullmatch(_TICKED, box)]
    label = label.strip(" \t•*|-")
    if label and concepts_in(label):
        return _answered(label, ", ".join(chosen))
    return "\n".join([*filter(None, [label]), *(f"- {choice}" for choice in chosen)])


def _sided(match: re.Match[str]) -> str:
    """A finding's name, and under it an answer for each side."""
    if not _is_field(match[1].strip()) or kind_of_heading(match[1]):
        return match[0]
    answers = re.findall(r"(?im)^[\s•*-]*([rl])[^:–-]*[:–-]\s*(.*)", match[2])
    sides = {"r": "Right", "l": "Left"}
    return "".join(f"{sides[side.lower()]} {match[1].strip().lower()}: {said}\n" for side, said in answers)
