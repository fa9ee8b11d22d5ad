"""What a person wrote in a run's user message. A harness sends its prompts, reminders and tools' output there too."""

import re

# These tags hold the user's own words. What stands between any others was put there by a program, or pasted.
_OWN_TAGS = re.compile(
    r"(?:user[-_]?)?(?:query|message|input|request|prompt|task|feedback|answer|response)|user|[biup]"
)
_TAG = re.compile(r"<(/?)([A-Za-z][\w:-]{0,60})(?:\s[^<>]{0,500})?>")
_FENCED = re.compile(r"^[ \t]{0,8}```.*?(?:^[ \t]{0,8}```|\Z)", re.DOTALL | re.MULTILINE)
_NOT_A_PERSON = re.compile(
    r"""\s*+(?:
        [\[{]\s*+["{] | You\ are\ (?:an?|the|about\ to|now|currently|working|picking|given|tasked)\b[^\n]*+\s*+.{200}
      | \[?(?i:observation|(?:tool|function|command|execution|terminal)[ _](?:call\ )?(?:result|output|response)s?
            |(?:new\ |current\ )terminal\ \w+|system(?:\ \w+)?|stdout|stderr|exit\ ?code)[^\n:\]]{0,60}[:\]]
      | \[[^\n\]]{1,300}\]\ Result: | EXECUTION\ RESULT | Traceback\ \( | \[Request\ interrupted
      | Caveat:\ The\ messages\ below | This\ session\ is\ being\ continued | Base\ directory\ for\ this\ skill
      | Another\ language\ model\ started | \w{1,30}\ hook\ feedback: | For\ context: )""",
    re.VERBOSE | re.DOTALL,
)
# From one of these on, a message is what a program attached.
_ATTACHED = re.compile(
    r"^[ \t#-]{0,8}(?:Content from referenced files|(?:Retrieved )?(?:context|documents?|search results):)",
    re.MULTILINE | re.IGNORECASE,
)


def own_words(text: str) -> str:
    """Empty if there are none. Each passage that stays is as it was written, so that it can be quoted."""
    if _NOT_A_PERSON.match(text := _outside_tags(text)):
        return ""
    attached = _ATTACHED.search(text)
    return _FENCED.sub("\n\n", text[: attached.start()] if attached else text).strip()


def _outside_tags(text: str) -> str:
    tags = list(_TAG.finditer(text))
    last_ends = {tag[2]: tag.start() for tag in tags if tag[1]}
    kept, start, within, depth = [], 0, None, 0
    for tag in tags:
        if within is None and last_ends.get(tag[2], -1) >= tag.start():
            kept.append(text[start : tag.start()])
            within, start = None if tag[1] or _OWN_TAGS.fullmatch(tag[2]) else tag[2], tag.end()
        if tag[2] == within:
            depth += -1 if tag[1] else 1
            if not depth or tag.start() == last_ends[within]:
                within, start, depth = None, tag.end(), 0
    return "\n\n".join([*kept, text[start:]])
