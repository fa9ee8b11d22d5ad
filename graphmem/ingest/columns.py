"""Which column of a table holds which part of a claim."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from graphmem.values.errors import InputError, quoted

# The first spelling of each field is its own name. Case, spaces and punctuation do not count.
_SPELLINGS = {
    "subject": "subject subj s head entity subjectname",
    "relation": "relation predicate rel p r relationship property attribute relationtype verb",
    "object": "object obj o tail value objectname",
    "valid_from": "validfrom start startdate starttime startedat startsat started begin begindate since from "
    "fromdate datefrom effectivefrom effectivedate validat validsince validstart startyear",
    "valid_to": "validto end enddate endtime endedat endsat ended until to todate dateto effectiveto "
    "validuntil validthrough invalidat expires expiresat validend endyear finish",
    "at": "at",
    "observed_at": "observedat observed timestamp date time",
    "recorded_at": "recordedat recorded",
    "op": "op operation",
    "id": "id claimid",
    "status": "status",
    "confidence": "confidence",
    "source": "source provenance",
    "subject_type": "subjecttype",
    "subject_key": "subjectkey",
    "object_type": "objecttype",
    "object_key": "objectkey",
}
FIELDS = tuple(_SPELLINGS)
REQUIRED = ("subject", "relation", "object")
TIMES = ("valid_from", "valid_to", "at", "observed_at", "recorded_at")

_FIELD = {spelling: field for field, all in _SPELLINGS.items() for spelling in all.split()}
_EDGE_LISTS = (("source", "target"), ("from", "to"))  # subject and object, where nothing else is

Mapped = tuple[tuple[str, str], ...]  # (field, heading)


def mapping(given: Mapping[str, str] | None) -> Mapped:
    """Check the `columns` option: field to heading."""
    if not isinstance(given, Mapping | None):
        raise InputError(f"columns must be a dict from field to heading, not {quoted(given)}")
    for field in given or ():
        if field not in FIELDS:
            raise InputError(f"columns maps fields to headings, and {quoted(field)} is none of {', '.join(FIELDS)}")
    return tuple((given or {}).items())


def squeeze(heading: object) -> str:
    """Without case, spaces, punctuation, or a closing remark in brackets, as in "Start (UTC)"."""
    text = str(heading).casefold().strip()
    last_line = text.rfind("\n") + 1
    brackets = re.finditer(r"(?<=\w)\s*[(\[]", text) if text.endswith((")", "]")) else ()
    remark = next((found.start() for found in brackets if found.end() > last_line), None)
    return re.sub(r"[\W_]+", "", text[:remark]) or text


@lru_cache(maxsize=256)
def locate(headings: tuple[str, ...], mapped: Mapped) -> dict[str, int]:
    """Where each field stands among the headings."""
    squeezed = [squeeze(heading) for heading in headings]
    found = {field: squeezed.index(squeeze(name)) for field, name in mapped if squeeze(name) in squeezed}
    free = {index: name for index, name in enumerate(squeezed) if index not in found.values()}
    if not any(_FIELD.get(name) == "subject" for name in free.values()) and "subject" not in found:
        for pair in _EDGE_LISTS:
            if set(pair) <= set(free.values()):
                found = dict(zip(("subject", "object"), map(squeezed.index, pair), strict=True)) | found
                free = {index: name for index, name in free.items() if name not in pair}
                break
    for field in FIELDS:
        candidates = [index for index, name in free.items() if _FIELD.get(name) == field]
        own = [index for index in candidates if free[index] == squeeze(field)]
        if candidates and field not in dict(mapped) and field not in found:
            found[field] = (own or candidates)[0] if len(own or candidates) == 1 else -1
    return found


def check(headings: Sequence[str], found: dict[str, int], mapped: Mapped) -> None:
    for field, heading in mapped:
        if field not in found:
            raise InputError(f"there is no column {quoted(heading)}; the columns are {quoted(list(headings), 200)}")
    for field, index in found.items():
        if index < 0:
            raise InputError(f"several columns could be {field}; choose one with --column {field}=HEADING")
