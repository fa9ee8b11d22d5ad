"""The credentials that are known by where they stand in plain text: after a name, in a URL, on a command line.

Each pattern starts at a fixed word, and is bounded or possessive from there, so that time is linear.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from graphmem.runs.secrets.fields import MAX_NAME, Holds, holds, is_credential, is_mixed, looks_random, stands_in
from graphmem.runs.secrets.shapes import Span

# In lower case. No rule here finds anything in a text that has none of these.
CLUE = re.compile(
    r"pass|pw|psk|secret|token|key|cred|auth|cookie|bearer|_pat|://"
    r"|curl|mysql|login|identified|redis-cli|mongo|ldap|@tcp|zip |sqlplus|net user"
)

_QUOTED = (
    r"""[bruf@]?(?:""(?=")|''(?='))?"""
    r"""(?:"(?P<double>(?:[^"\\\n]|\\.)*+)"|'(?P<single>(?:[^'\\\n]|\\.)*+)'|`(?P<back>[^`\n]*+)`)"""
)
_VALUE = re.compile(rf"""{_QUOTED}|(?P<bare>(?:[^\s"'`\\<]|<(?![/a-z]))++)""")
_NAMED = re.compile(
    r"""(?:pass|pw|psk|secret|token|key|cred|auth|cookie|_pat)[\w.-]{0,40}+
        (?P<sign> ["'`]?\]?\*{0,2}(?::\ ?(?:str|string|final))?[ \t]{0,40}+
                  (?::=|=>|[=!]==?|\?=|[:=])(?:\*\*(?=\ ))?[ \t]{0,40}+
                  (?:\n[ ]{1,20}+(?=[^\s:]{1,100}+(?:\n|\Z)))?
                | >(?=[^<\s]{1,200}</) | ["'],\ ?(?=["']) | \((?=["']) | [ \t]{1,40}+ )""",
    re.VERBOSE,
)
_SETTER = re.compile(r"""\b(?:set\w*|put\w*|getenv|environ\.get|fill|type|define)\(["']\#?$""")
_NAME_START = re.compile(r"[\w.-]*+")
_SAID = re.compile(
    r"""\b(?P<name>pass(?:word|phrase|code)|(?:api|secret|access|license)[ _-]?key|token|secret)
        (?:\ (?:for|of|on)(?:\ [\w@.'-]{1,40}+){1,4}?(?=\ is\b|:))?
        (?P<verb>\ (?:is|was|to|be|as)(?:\ now|\ set\ to)?:?|\ (?:has\ been\ |will\ be\ )?(?:set|reset|changed)\ to|:)?
        [ ]\*{0,2}(?=\S)""",
    re.VERBOSE,
)
_IN_URL = re.compile(r"""://(?P<user>[^\s/:@"'\\]{0,200}+)(?::(?P<password>[^\s/"'\\]{1,200}))?@(?=[\w\[$<{-])""")
_IN_URL_WITH_SLASH = re.compile(
    r"""://[\w.-]{1,60}+:(?!\d+/)(?P<password>[^\s"'\\\[\]]{1,100}?)"""
    r"""@(?=[\w.-]{1,100}+(?::\d{1,5})?(?:[/?\s"',)]|$))"""
)
_IN_QUERY = re.compile(r"(?i)[?&;](?:key|sig|(?:x-amz-|x-goog-)?signature|appid)=([\w%+/=.-]{20,}+)")
_BEARER = re.compile(r"\bbearer[ \t]{1,4}([\w.~+/=!-]{8,}+)")
_SCHEME = re.compile(r"""(?i)(?:bearer|basic|token|bot|apikey|api-key|key|oauth|ssws|negotiate|ntlm)[ \t]{1,4}""")
_COOKIE = re.compile(r"""([\w.-]{1,80}+)=([^\s;"'\\]++)(?:; ?)?""")
_COOKIE_OF_LOGIN = re.compile(r"(?i)sess|sid|auth|token|jwt|login|remember")
_THEN = r"[^\n|;&]{0,200}?"  # more of the same command
# Each is a word that the text must have, and what comes before the value. A `name` must be that of a secret.
_IDIOMS = [
    (word, re.compile(before))
    for word, before in [
        ("curl", rf"""curl{_THEN} (?:-u|--user|--proxy-user)[ =]?["']?[^\s:"']{{0,80}}+:"""),
        ("mysql", rf"mysql{_THEN} -p(?=\S)"),
        ("sshpass", rf"sshpass{_THEN} -p ?"),
        ("login", rf"\b(?:docker|podman|az|oc|registry) login{_THEN} -p "),
        ("mongo", rf"\bmongo(?:sh|dump|restore|export|import)? (?:{_THEN} )?-p "),
        ("redis-cli", rf"redis-cli{_THEN} -a "),
        ("ldap", rf"\bldap[a-z]{{3,6}} (?:{_THEN} )?-w "),
        ("secret set", rf"secret set {_THEN} (?:--body|-b|--value) "),
        ("-stdin", r"\becho (?:-n )?(?=\S{1,200}+ ?\|[^\n]{0,200}?--password-stdin)"),
        ("chpasswd", r"""\becho ["']?[\w.-]{1,40}+:(?=\S{1,200}+ ?\| ?(?:sudo )?chpasswd)"""),
        ("identified", r"""identified (?:with \w{1,40}+ )?by (?=['"])"""),
        ("pass ", r" -(?:store|key)pass "),
        ("pass ", r"\buser(?:name)? [\w@.-]{1,60}+,? (?:and )?pass (?=\S{0,40}\d)"),
        ("zip ", r"\b(?:un)?zip -p (?=\S{1,200}+ \S{1,200}\.zip)"),
        ("htpasswd", r"htpasswd -[a-z]{0,3}b[a-z]{0,3} \S{1,200}+ \S{1,80}+ "),
        ("sqlplus", r"sqlplus \w{1,40}+/"),
        ("net user", r"\bnet user [\w.-]{1,40}+ (?!/)"),
        ("requirepass", r"(?m)^requirepass "),
        ("@tcp(", r"(?<=\w):(?=[^\s:@]{1,100}+@tcp\()"),
        ("auth", r"""(?:\bauth ?= ?|basicauth|digestauth)\([\w"'@.-]{1,80}+, ?(?=["'])"""),
        ("login(", r"""login\([\w"'@.-]{1,80}+, ?(?=["'])"""),
        ("password", r"""password["']\]?["']?\)\.(?:fill|type|send_keys)\((?=["'])"""),
        ('"password"', r"""type="password"[^<>]{0,200}? value="""),
        (" / ", r"\b(?:credentials|login)(?: are| is|:) [\w@.-]{1,60}+ / (?=\S{0,40}\d)"),
        ("#define", r"""#define (?P<name>\w{1,80}+) {1,40}+(?=")"""),
        ("variable", r"""variable "(?P<name>\w{1,80}+)" \{[^{}]{0,200}?default {0,20}+= (?=")"""),
        ("value", r"""\b(?:name|key)["']?[=:] ?["']?(?P<name>[\w.-]{1,80}+)["']?,?\s{1,40}+["']?value["']?[=:] ?"""),
    ]
]
_CODE = re.compile(
    r"""[!*&@$:]{0,2}[A-Za-z_][\w$]*+(?:(?:\??\.|->|::)[A-Za-z_]\w*+)*+[(\[] | [(\[{|>=/~-] | \w+\.$
      | [A-Za-z_]\w*+(?:(?:\??\.|->|::)[A-Za-z_]+\d?)++\W*$""",
    re.VERBOSE,
)
_ABOUT_SECRETS = re.compile(r"(?i)pass|pw|secret|token|key|auth|cred")
_RANDOM_LOOKING_CODE = re.compile(r"^[\w.]+[(\[]|^[(\[{]|^\w+\.[a-z_]+\d?$|^[\w.]+(?:Password|Secret|Token|[a-z]Key)$")
_NAME_IN_CODE = re.compile(r"_*[A-Za-z]+\d{0,2}(?:_[A-Za-z]+\d{0,2})*")
_TYPE = re.compile(r"(?:Str|String|Bytes|Type|Field|Key|Token|Data|Info|ClientSecret|_password|_token|_key|_t)$")
_SECTION = re.compile(r"^\[[\w .-]{1,60}\]\r?$", re.MULTILINE)
_NO_PASSWORDS = frozenset(
    """str string text bytes int bool boolean any object varchar char secretstr number password passwd secret token
    wrong correct right valid invalid weak strong secure insecure safe short long blank missing bad good fine easy hard
    simple different same unique mandatory necessary present absent set reset sent known shown given hidden lost stolen
    forgotten here there below above not too also still now what that this it case-sensitive private new old the a
    sensitive confidential available ready is and or to for with requires takes needs
    option options flag argument parameter""".split()
)
_HEADINGS = re.compile(
    r"^[\w \t,;|\"-]{0,300}?(?:password|passwd|api_?key|secret|token)[\w \t,;|\"-]{0,300}+\r?$", re.M
)
_MAX_RESCANNED = 200  # characters of a value in which another name is still looked for


class _Setting(NamedTuple):
    """What surrounds a value."""

    before: str
    name: str
    sign: str
    after: str
    starts_line: bool
    is_ini: bool


def spans(text: str, lowered: str) -> Iterator[Span]:
    yield from _after_names(text, lowered)
    yield from _in_sentences(text, lowered)
    yield from _in_columns(text, lowered)
    if "://" in text:
        yield from _in_urls(text)
    if "bearer" in lowered:
        yield from (
            m.span(1) for m in _BEARER.finditer(lowered) if is_credential(Holds.MAYBE_KEY, text[slice(*m.span(1))])
        )
    for word, idiom in _IDIOMS:
        if word in lowered:
            yield from _in_idiom(text, lowered, idiom)


def in_field(name: str, value: str) -> Iterator[Span]:
    """In the whole value of a field, as JSON or quotes delimit it."""
    kind = holds(name)
    if kind is Holds.COOKIES:
        yield from _cookies(value, 0)
    elif kind and (scheme := _SCHEME.match(value)) and kind is not Holds.PASSWORD:
        if is_credential(Holds.KEY, value[scheme.end() :]):
            yield scheme.end(), len(value)
    elif is_credential(kind, value.strip()) and (kind is Holds.PASSWORD or value != name):
        yield len(value) - len(value.lstrip()), len(value.rstrip())


def _after_names(text: str, lowered: str) -> Iterator[Span]:
    position, is_ini = 0, _SECTION.search(text) is not None
    while named := _NAMED.search(lowered, position):
        position, sign = named.end(), named["sign"]
        left = text[max(0, named.start() - MAX_NAME) : named.start()]
        start = named.start() - len(_NAME_START.match(left[::-1])[0])  # type: ignore[index]
        name, before = text[start : named.start("sign")], text[max(0, start - 40) : start]
        if (kind := holds(name)) in (None, Holds.ID) or not _is_assignment(name, sign, before):
            continue
        if kind is Holds.COOKIES and (found := list(_cookies(text, position))):
            yield from found
            position = found[-1][1]
            continue
        if kind is not Holds.PASSWORD and (scheme := _SCHEME.match(text, position)):
            kind, position = Holds.KEY, scheme.end()
        if not (value := _VALUE.match(text, position)):
            continue
        group = str(value.lastgroup)
        first, last = value.span(group)
        if group != "bare":
            is_between_strings = _is_open(before, text[first - 1]) and sign[0] not in "\"'"
            if not is_between_strings or value[group][:1].isalnum():
                yield from ((first + a, first + b) for a, b in in_field(name, value[group]))
        else:
            starts_line = re.search(r"(?:\n|^)[\s\d:→+#>-]*(?:export |set |ENV )?$", before) is not None
            last = first + len(word := _bare(value[group], starts_line and not sign.startswith(("'", '"'))))
            after = text[last : last + 40].partition("\n")[0]
            setting = _Setting(before, name, sign, after, starts_line, is_ini)
            if _is_literal(word, setting, kind is Holds.PASSWORD) and is_credential(kind, word):
                yield first, last
        if value.end() - position > _MAX_RESCANNED:
            position = value.end()


def _is_literal(word: str, setting: _Setting, is_password: bool) -> bool:
    """Whether an unquoted value is the secret itself. In code it would be a variable, and in prose a word."""
    before, name, sign, after, starts_line, is_ini = setting
    if _is_no_name(word):
        return True
    if _CODE.match(word[:_MAX_RESCANNED]):
        return False
    is_among_options = (
        before.endswith(("?", "&", ";")) or re.search(r"=[^\s,(]+ $", before) or re.match(r" \w+=", after)
    )
    if sign == ">" or (sign in ("=", " ") and (name.isupper() or name.startswith("-") or is_among_options)):
        is_argument = after.startswith((",", ")")) and _is_name_in_code(word)
        return not is_argument and not (sign == " " and _is_prose(word))
    is_whole_line = starts_line and not after.partition(" #")[0].strip()
    if is_whole_line and (sign.strip() == ":" or is_ini or (sign == "=" and not before.endswith(" "))):
        is_plain = re.fullmatch(r"[\w-]+", word) and word.lower() not in _NO_PASSWORDS and not _TYPE.search(word)
        return bool(is_plain) and (is_password or len(word) >= 12)
    return False


def _is_assignment(name: str, sign: str, before: str) -> bool:
    if sign.isspace():
        return (name.startswith("--") and sign == " ") or before.endswith(
            ("ENV ", "setx ", "setenv ", "configure set ")
        )
    if "," in sign:  # as in setdefault("API_KEY", ...) or fill("#password", ...), and not a list of names
        return name.startswith("--") or _SETTER.search(before) is not None
    if sign == "(":
        return name.rpartition(".")[2].lower().startswith(("set", "with"))
    return True


def _is_open(before: str, quote: str) -> bool:
    """In `input("Password: ")` the quote ends a string, and starts no value."""
    return before.rpartition("\n")[2].count(quote) % 2 == 1


def _bare(word: str, starts_line: bool) -> str:
    """A setting on a line of its own runs to the next space. Elsewhere the marks of lists and queries end it."""
    if not starts_line or re.search(r"[;&,]\w[\w ]*=", word[:_MAX_RESCANNED]):
        word = re.split(r"[;&,](?=[\w.-]{1,40}[=:]|$)|&&", word, maxsplit=1)[0]
    opened = "".join(closer for opener, closer in ("()", "[]", "{}") if opener not in word)
    return word.rstrip(",;." + opened)


def _is_prose(word: str) -> bool:
    return word.lower() in _NO_PASSWORDS or (word.isalpha() and word.endswith(("ed", "ing")))


def _is_name_in_code(word: str) -> bool:
    return len(word) < 80 and _NAME_IN_CODE.fullmatch(word) is not None and not looks_random(word)


def _is_no_name(word: str) -> bool:
    """Whether an unquoted word can be neither code nor prose."""
    if looks_random(word):
        return not _RANDOM_LOOKING_CODE.search(word[:_MAX_RESCANNED])
    if _CODE.match(word[:_MAX_RESCANNED]):
        return False
    if _is_name_in_code(word):
        return is_mixed(word) and not (_ABOUT_SECRETS.search(word) and not word[-2:].isdigit()) and len(word) >= 6
    return (is_mixed(word) and len(word) >= 5) or (word.isdigit() and len(word) >= 4)


def _in_sentences(text: str, lowered: str) -> Iterator[Span]:
    position = 0
    while said := _SAID.search(lowered, position):
        position = said.end()
        kind = Holds.PASSWORD if said["name"].startswith("pass") else Holds.MAYBE_KEY
        if not (value := _VALUE.match(text, position)):
            continue
        first, last = value.span(group := str(value.lastgroup))
        word, before = value[group], lowered[max(0, said.start() - 40) : said.start()]
        if group == "bare":
            last = first + len(word := word.rstrip(".,;:?)*"))
            is_told = said["verb"] == " is" and before.endswith("my ") and text[last : last + 1] in ("", ".", ",", "\n")
            is_word = is_told and word.isalpha() and not _is_prose(word)
            is_literal = is_word or (_is_no_name(word) and not re.match(r"\d+-[a-z]+$|.*=.", word[:_MAX_RESCANNED]))
        else:
            is_literal = not _is_open(before, text[first - 1]) and word[:1].isalnum() and " " not in word
            is_literal &= group != "back" or is_mixed(word)
        is_paging = before.endswith(("page ", "paging ", "pagination ", "next ", "continuation ", "cursor ", "sync "))
        if is_literal and not is_paging and is_credential(kind, word):
            if kind is Holds.PASSWORD or looks_random(word) or said["verb"] in (" is", " is:", ":"):
                yield first, last
        if value.end() - position > _MAX_RESCANNED:
            position = value.end()


def _in_urls(text: str) -> Iterator[Span]:
    for url in _IN_URL.finditer(text):
        is_web = text.endswith(("http", "https"), 0, url.start())
        if (
            is_web
            and looks_random(url["user"])
            and len(url["user"]) >= 20
            and url["password"] in (None, "x-oauth-basic")
        ):
            yield url.span("user")
        elif url["password"] and not stands_in(url["password"]):
            yield url.span("password")
    for url in _IN_URL_WITH_SLASH.finditer(text):
        if "/" in url["password"] and is_mixed(url["password"]) and not stands_in(url["password"]):
            yield url.span("password")
    for query in _IN_QUERY.finditer(text):
        if looks_random(query[1]) and not stands_in(query[1]):
            yield query.span(1)


def _cookies(text: str, position: int) -> Iterator[Span]:
    for _ in range(100):
        if not (cookie := _COOKIE.match(text, position)):
            return
        position = cookie.end()
        if _COOKIE_OF_LOGIN.search(cookie[1]) and is_credential(Holds.KEY, cookie[2]):
            yield cookie.span(2)


def _in_idiom(text: str, lowered: str, idiom: re.Pattern[str]) -> Iterator[Span]:
    position = 0
    while before := idiom.search(lowered, position):
        position = before.end()
        kind = holds(text[slice(*before.span("name"))]) if idiom.groups else Holds.PASSWORD
        if kind and (value := _VALUE.match(text, position)) and not text.endswith("-P", 0, position):  # a port
            position, group = value.end(), str(value.lastgroup)
            word = value[group] if group != "bare" else value[group].partition("@tcp(")[0].rstrip(".,;)")
            word = word.rsplit("@", 1)[0] if before[0].startswith("sqlplus") else word
            if is_credential(kind, word):
                yield value.start(group), value.start(group) + len(word)


def _in_columns(text: str, lowered: str) -> Iterator[Span]:
    """Of CSV, or of a table as a database's client or Markdown draws it."""
    position = 0
    while "\n" in text and (head := _HEADINGS.search(lowered, position)):
        position = head.end()
        mark = max("|\t,;", key=head[0].count)
        headings = [heading.strip(' "\r') for heading in head[0].split(mark)]
        kinds = {column: kind for column, heading in enumerate(headings) if (kind := holds(heading))}
        if (
            not kinds
            or len(list(filter(None, headings))) < 2
            or (mark in ",;" and (mark + " " in head[0] or not all(headings)))
        ):
            continue
        while position < len(text):
            end = text.find("\n", position + 1)
            line = text[position + 1 : len(text) if end < 0 else end]
            if len(cells := line.split(mark)) != len(headings) and line.strip("+-=| \r"):
                break
            start, position = position + 1, position + 1 + len(line)
            for column, cell in enumerate(cells):
                if column in kinds and " " not in (word := cell.strip(' "`\r')) and is_credential(kinds[column], word):
                    yield (first := start + cell.index(word)), first + len(word)
                start += len(cell) + 1
