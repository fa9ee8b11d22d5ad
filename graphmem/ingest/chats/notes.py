"""A text or Markdown file, as one note."""

import re
from collections import Counter
from collections.abc import Iterator

from graphmem.ingest.chats import dates
from graphmem.ingest.chats.turns import Identity, Reading, Turn
from graphmem.ingest.text import TextFile
from graphmem.values import limits

MARKDOWN = (".md", ".markdown")
SUFFIXES = (*MARKDOWN, ".txt")
_KIND = "note"
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(.*?\n)?(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)  # YAML's or TOML's
_FIELD = re.compile(r"""^(\w[\w -]{0,40}?) ?[:=][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\n#]*))""", re.MULTILINE)
_DAY_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.](0[1-9]|1[0-2])[-_.](0[1-9]|[12]\d|3[01])(?!\d)")
_SAMPLE_LINES = 20


def is_like_a_table(start: str) -> bool:
    """Whether the first lines of a file have the same cells, and are no sentences."""
    lines = [line.strip() for line in start.splitlines()[:_SAMPLE_LINES] if line.strip() and line[0] not in "#%"]
    rows = [line for line in lines if not line.endswith((".", "!", "?", "。")) and not line.startswith(("- ", "* "))]
    for separator, least in (("\t", 1), (",", 2), (";", 2), ("|", 2), (" ", 2)):
        widths = Counter(row.count(separator) for row in rows if separator != " " or re.match(r"\d+ \d", row))
        width, count = max(widths.items(), key=lambda each: each[1], default=(0, 0))
        is_prose = separator == "," and width == 1 and any(", " in row for row in rows)
        if width and count >= max(least, 0.8 * len(lines)) and not is_prose:
            return True
    return False


def read(file: TextFile, reading: Reading) -> Iterator[Turn]:
    text = re.sub(r"\r\n?", "\n", file.read(limits.TEXT)).strip()
    identity, fields = Identity(text=text, kind=_KIND), {}
    if (front := _FRONT_MATTER.match(text)) and (found := list(_FIELD.finditer(front[2] or ""))):
        fields = {field[1].lower(): _value(field) for field in found}
    time, author = dates.time_of(fields), fields.get("author", "").strip("[]")
    if front and fields:  # what it says beside its time and author stays, to be searched
        used = {field[0].strip() for field in found if _value(field) in (time, author or None)}
        rest = "\n".join(line for line in front[2].splitlines() if line.strip() not in used)
        text = f"{rest}\n\n{text[front.end() :].strip()}".strip()
    if time is None and (day := _DAY_IN_NAME.search(file.path.name)):
        time = "-".join(day.groups())
    if not text:
        reading.omit("empty")
        return
    place = str(file.path.resolve()) if hasattr(file.path, "resolve") else None  # an archive's member has none
    yield Turn(identity._replace(time=time), author or None, text, time, file.path.stem, kind=_KIND, file=place)


def _value(field: re.Match[str]) -> str:
    _name, double_quoted, single_quoted, bare = field.groups()
    return (double_quoted or single_quoted or bare or "").strip()
