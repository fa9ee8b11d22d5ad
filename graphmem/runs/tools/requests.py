"""A request to a service, made through a general tool, as the named call that it amounts to.

`curl -X POST https://shop.test/orders/17/cancel` is `cancel_order(order_id="17")`.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from graphmem.runs.model import parsed
from graphmem.runs.tools import shell, verbs
from graphmem.runs.tools.effects import command_of
from graphmem.runs.tools.ids import words
from graphmem.runs.tools.shell_commands import Command
from graphmem.values.lexical import singular

_METHODS = {"GET": "get", "HEAD": "get", "POST": "create", "PUT": "update", "PATCH": "update", "DELETE": "delete"}
_CLIENTS = ("curl", "wget", "http", "https", "xh")
_PROGRAMS = ("kubectl", "helm", "docker", "podman", "systemctl", "gh", "glab", "aws", "gcloud", "az", "stripe", "jira")
_MENTIONED = re.compile(rf"\b(?:{'|'.join(_CLIENTS + _PROGRAMS)}) ")
_URL = re.compile(r"(?:\w+://[^/\s]*|\$\{?\w+\}?|[\w.-]*(?:localhost|\.[a-z]{2,}|:\d+|\.\d+))(/\S*)", re.ASCII)
_METHOD_FLAGS = "-X --request --method".split()
_BODY_FLAGS = """-d --data --data-raw --data-binary --data-urlencode --json -F --form --post-data --post-file
    --body-data --field --raw-field""".split()
_OTHER_VALUE_FLAGS = "-H --header -o --output -e --referer -x --proxy -u -w -T --upload-file".split()
_SHORT_FLAGS = re.compile(r"-([a-zA-Z]{0,8}?)([XdFHoexuwT])(.*)", re.DOTALL)
_NO_RESOURCE = re.compile(r"api|apis|rest|v?\d\.\d|v\d{1,2}(?:(?:alpha|beta)\d?)?|graphql|rpc|")
_NO_IDS = {"me", "all", "new", "latest", "current", "bulk", "batch", "status", "summary", "stats"}
_MAX_URL_LENGTH = 2_000
_MAX_COMMAND_LENGTH = 100_000


class Request(NamedTuple):
    name: str
    arguments: dict[str, Any]
    is_reshaped: bool = False  # its answer went through a filter, or stands among the answers to others


def request_of(tool: str, input: str, arguments: Any) -> Request | None:
    given = arguments if isinstance(arguments, dict) else {}
    if (command := command_of(given) if given else input) and len(command) <= _MAX_COMMAND_LENGTH:
        if line := re.match(rf"({'|'.join(_METHODS)}) ([^\s/]*+/\S*)", command):
            return _http(line[1], line[2], parsed(command[line.end() :]))
        return _in_shell(command) if _MENTIONED.search(command) else None
    named = words(tool)
    method = str(given.get("method") or next((word for word in named if word.upper() in _METHODS), "GET")).upper()
    places = ("url", "uri", "endpoint", *(["path"] if "method" in given or {"http", "api"} & set(named) else []))
    url = next((given[name] for name in places if isinstance(given.get(name), str)), None)
    is_general = "method" in given or not {"http", "request", "requests", "fetch", "curl", "api"}.isdisjoint(named)
    if url is None or method not in _METHODS or not is_general:
        return None
    sent: dict[str, Any] = {}
    for name in ("params", "query", "body", "json", "data"):
        sent |= _form(given.get(name))
    return _http(method, url, sent)


def _in_shell(text: str) -> Request | None:
    """Of several requests, the first that changes something."""
    commands = shell.parse(text).commands
    found = [request for command in commands if (request := _of_command(command))]
    is_filtered = any(command.program == "jq" and command.operands not in ([], ["."]) for command in commands)
    chosen = next((request for request in found if verbs.is_changing(request.name)), found[0] if found else None)
    return chosen and chosen._replace(is_reshaped=is_filtered or len(found) > 1)


def _of_command(command: Command) -> Request | None:
    given = [str(word) for word in command.words]
    if command.program in _PROGRAMS and given[1:2] != ["api"]:
        return _of_program(given[1:])
    if command.program not in (*_CLIENTS, "gh", "glab"):
        return None
    is_httpie, given = command.program in ("http", "https", "xh"), list(_separated(given, command.program != "wget"))
    body_flags = [] if is_httpie else _BODY_FLAGS if command.program in _CLIENTS else [*_BODY_FLAGS, "-f"]
    flagged, valued = list(pairwise(given)), {*_METHOD_FLAGS, *body_flags, *_OTHER_VALUE_FLAGS}
    free = [word for flag, word in flagged if flag not in valued and not word.startswith("-")]
    is_url = _URL.fullmatch if command.program in _CLIENTS else re.compile(r"[^\s/]*+/\S*").fullmatch
    if (url := next((word for word in free if len(word) <= _MAX_URL_LENGTH and is_url(word)), None)) is None:
        return None
    if is_httpie:  # http PUT URL name=value
        stated, bodies = free[: free.index(url)], [word for word in free if re.match(r"\w+:?=(?!=)", word)]
    else:
        stated, bodies = ([word for flag, word in flagged if flag in flags] for flags in (_METHOD_FLAGS, body_flags))
    posts = bodies and not any(re.fullmatch(r"-[a-zA-Z]{0,8}G[a-zA-Z]{0,8}|--get", word) for word in given)
    uploads = command.program == "curl" and not {"-T", "--upload-file"}.isdisjoint(given)
    usual = "PUT" if uploads else "POST" if posts else "GET"
    method = next((word.upper() for word in stated if word.upper() in _METHODS), usual)
    return _http(method, url, {name: value for body in bodies for name, value in _form(body).items()})


def _separated(given: list[str], short_too: bool) -> Iterator[str]:
    """`--data=a` as `--data a`, and `-sXPUT` as `-s -X PUT`. Not all clients join short flags: wget's `-nd` is one."""
    for word in given:
        if word.startswith("--"):
            yield from word.split("=", 1)
        elif short_too and (joined := _SHORT_FLAGS.fullmatch(word)):
            others, letter, value = joined.groups()
            yield from filter(None, (others and f"-{others}", f"-{letter}", value))
        else:
            yield word


def _of_program(given: list[str]) -> Request | None:
    """`kubectl delete pod web-1`, `gh issue close 42`, `aws ec2 stop-instances --instance-ids i-0a1b`."""
    plain, arguments, rest = [], dict[str, Any](), iter(given)
    for word in rest:
        flag, has_value, value = word.partition("=")
        if not word.startswith("-"):
            plain += word.split("/", 1)
        elif has_value or flag in ("-n", "-o", "-R", "--namespace", "--repo") or re.search("-(?:ids?|name)$", flag):
            arguments[flag.strip("-").replace("-", "_")] = value if has_value else next(rest, "")
    place = next((index for index, word in enumerate(plain[:4]) if verbs.verb_of(words(word)[:1])), None)
    if place is None:
        return None
    after = plain[place + 1 : place + 3]
    kind = after.pop(0) if len(after) == 2 and place == 0 and after[0].isalpha() else "".join(plain[:place][-1:])
    if after:
        arguments[f"{singular(kind)}_id".lstrip("_")] = after[0]
    return Request(f"{plain[place]}_{kind}", arguments)


def _http(method: str, url: str, sent: Any) -> Request:
    url = url[:_MAX_URL_LENGTH]
    path, _, query = (found[1] if (found := _URL.fullmatch(url)) else url).partition("?")
    nouns, ids, ends_in_id = list[str](), dict[str, Any](), False
    for part in (unquote(part).removesuffix(".json") for part in path.partition("#")[0].split("/")):
        if _NO_RESOURCE.fullmatch(part) or (part.isdigit() and not nouns and len(part) == 1):  # as in /rest/api/2
            continue
        is_member = bool(nouns) and not ends_in_id and singular(nouns[-1]) != nouns[-1]
        is_name = is_member and part not in _NO_IDS and not verbs.verb_of([part]) and singular(part) == part
        if ends_in_id := is_name or part.isupper() or re.search(r"\d", part) is not None:
            kind = singular(nouns[-1]) if nouns and nouns[-1] not in _NO_IDS else ""
            ids[f"{kind}_id".lstrip("_")] = part
        else:
            nouns.append(part)
    verb = _METHODS[method]
    if nouns and not ends_in_id and verbs.verb_of(words(nouns[-1])) and (verb != "get" or verbs.is_looking(nouns[-1])):
        verb = nouns.pop()
    elif verb == "create" and (ends_in_id or not nouns):
        verb = "update" if ids else "call"
    return Request("_".join([verb, "_for_".join(reversed(nouns))]), _form(query) | _form(sent) | ids)


def _form(sent: Any) -> dict[str, Any]:
    """The fields of a body or a query, whether they come as JSON or as a form."""
    if isinstance(sent, str):
        sent = parsed(sent) or dict(parse_qsl(sent))
    return sent if isinstance(sent, dict) else {}
