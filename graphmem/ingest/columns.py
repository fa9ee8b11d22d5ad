"""The fields of a claim, and the headings that they go by."""

import re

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
    "is_event": "isevent",
    "also": "also",
}
FIELDS = tuple(_SPELLINGS)
REQUIRED = ("subject", "relation", "object")
TIMES = ("valid_from", "valid_to", "at", "observed_at", "recorded_at")

FIELD_OF = {spelling: field for field, all in _SPELLINGS.items() for spelling in all.split()}
# Subject and object, where nothing else is.
EDGE_LISTS = (("source", "target"), ("from", "to"), ("src", "dst"))

Mapped = tuple[tuple[str, str | int], ...]  # (field, heading or position)


def squeeze(heading: object) -> str:
    """Without case, spaces, punctuation, or a closing remark in brackets, as in "Start (UTC)"."""
    text = str(heading).casefold().strip()
    last_line = text.rfind("\n") + 1
    brackets = re.finditer(r"(?<=\w)\s*[(\[]", text) if text.endswith((")", "]")) else ()
    remark = next((found.start() for found in brackets if found.end() > last_line), None)
    return re.sub(r"[\W_]+", "", text[:remark]) or text


def recognise(free: dict[int, str], wanted: list[str]) -> dict[str, int]:
    """Where the wanted fields stand among squeezed headings. It is -1 where several could be the one."""
    found: dict[str, int] = {}
    if "subject" in wanted and not any(FIELD_OF.get(name) == "subject" for name in free.values()):
        for pair in EDGE_LISTS:
            if set(pair) <= set(free.values()):
                places = {name: index for index, name in reversed(free.items())}
                found = {end: places[name] for end, name in zip(("subject", "object"), pair, strict=True)}
                found = {end: index for end, index in found.items() if end in wanted}
                free = {index: name for index, name in free.items() if name not in pair}
                break
    for field in wanted:
        candidates = [index for index, name in free.items() if FIELD_OF.get(name) == field]
        own = [index for index in candidates if free[index] == squeeze(field)]
        if candidates and field not in found:
            found[field] = (own or candidates)[0] if len(own or candidates) == 1 else -1
    return found
